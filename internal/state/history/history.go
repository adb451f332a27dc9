// Package history remembers what each change of a cluster's Clusterfile replaced, and so tells a file
// that is out of date from one that has been edited.
package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// A History keeps no more revisions than this, and no more mentions of a setting, but always the latest.
const (
	maxRevisions = 100
	maxMentions  = 3000
)

// History has the oldest revision first.
type History []Revision

// Revision is one state of the Clusterfile.
type Revision struct {
	// ID follows from the settings and from the revision before.
	ID       string     `json:"id"`
	Time     time.Time  `json:"time,omitzero"`
	Replaced []Replaced `json:"replaced,omitempty"`
}

// Replaced is a value that a setting had before a revision.
type Replaced struct {
	// Setting is empty for the nodes' being in the cluster.
	Setting string `json:"setting,omitempty"`
	// Nodes is empty for a setting of the whole cluster.
	Nodes []string `json:"nodes,omitempty"`
	// Digest is empty if there was no value.
	Digest string `json:"digest,omitempty"`
}

// Edit is what applying a Clusterfile changes.
type Edit struct {
	uid      string
	from, to settings
}

// Compare finds the edit between two Clusterfiles of the cluster with this UID.
func Compare(uid string, from, to *clusterfile.Clusterfile) (Edit, error) {
	edit := Edit{uid: uid}
	var err error
	if edit.from, err = settingsOf(from); err == nil {
		edit.to, err = settingsOf(to)
	}
	return edit, err
}

// changed leaves out the settings of a node that comes or goes.
func (e Edit) changed() []setting {
	both := maps.Clone(e.from)
	maps.Copy(both, e.to)
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(both), func(a, b setting) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(len(a.node), len(b.node)), cmp.Compare(a.node, b.node))
	}), func(s setting) bool {
		node := setting{node: s.node}
		return e.from[s] == e.to[s] || (s.name != "" && e.from[node] != e.to[node])
	})
}

func digest(salt, value string) string {
	if value == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(salt + "\x00" + value))
	return fmt.Sprintf("%x", sum[:6])
}

// Start returns the history of a new cluster.
func Start(uid string) History { return History{{ID: digest(uid, "first")}} }

// Current returns the ID of the latest revision, if there is one.
func (h History) Current() string {
	if len(h) == 0 {
		return ""
	}
	return h[len(h)-1].ID
}

// After returns the history with the edit as its latest revision, unless that changes nothing.
func (h History) After(edit Edit, now time.Time) History {
	var replaced []Replaced
	var content strings.Builder
	for _, each := range edit.changed() {
		fmt.Fprintf(&content, "%q %q %q\n", each.node, each.name, edit.to[each])
		was := Replaced{Setting: each.name, Digest: digest(edit.uid, edit.from[each])}
		i := slices.IndexFunc(replaced, func(r Replaced) bool { return r.Setting == was.Setting && r.Digest == was.Digest })
		if i < 0 {
			i, replaced = len(replaced), append(replaced, was)
		}
		if each.node != "" {
			replaced[i].Nodes = append(replaced[i].Nodes, each.node)
		}
	}
	if len(replaced) == 0 {
		return h
	}
	h = append(slices.Clip(h), Revision{ID: digest(edit.uid+h.Current(), content.String()), Time: now.UTC().Truncate(time.Second), Replaced: replaced})
	for len(h) > maxRevisions || (len(h) > 1 && h.mentions() > maxMentions) {
		h = h[1:]
	}
	return h
}

func (h History) mentions() (count int) {
	for _, revision := range h {
		for _, replaced := range revision.Replaced {
			count += max(len(replaced.Nodes), 1)
		}
	}
	return count
}

// Undone describes each change that the edit would take back, of those that its author has not seen.
func (h History) Undone(edit Edit, seen Seen) []string {
	var undone []undoing
	for _, each := range edit.changed() {
		known := seen.Settings
		if each.name == "" && edit.to[each] == "" {
			known = seen.Nodes
		}
		when, found := h.replaced(each, digest(edit.uid, edit.to[each]), known)
		if !found {
			continue
		}
		this := undoing{setting: each.name, when: when, had: edit.from[each] != "", has: edit.to[each] != ""}
		i := slices.IndexFunc(undone, func(u undoing) bool {
			return u.setting == this.setting && u.when.Equal(this.when) && u.had == this.had && u.has == this.has
		})
		if i < 0 {
			i, undone = len(undone), append(undone, this)
		}
		if each.node != "" {
			undone[i].nodes = append(undone[i].nodes, each.node)
		}
	}
	var lines []string
	for _, each := range undone {
		lines = append(lines, each.String())
	}
	return lines
}

// replaced finds when a setting last lost a value, if that was after every revision that has been seen.
func (h History) replaced(of setting, value string, seen []string) (time.Time, bool) {
	for _, revision := range slices.Backward(h) {
		if slices.Contains(seen, revision.ID) {
			break
		}
		if slices.ContainsFunc(revision.Replaced, func(r Replaced) bool {
			return r.Setting == of.name && r.Digest == value && (of.node == "" || slices.Contains(r.Nodes, of.node))
		}) {
			return revision.Time, true
		}
	}
	return time.Time{}, false
}

// undoing is a change that an edit takes back.
type undoing struct {
	setting string
	nodes   []string
	when    time.Time
	// had and has say whether there is a value before and after the edit.
	had, has bool
}

func (u undoing) String() string {
	const shown = 5
	what := strings.Join(u.nodes[:min(len(u.nodes), shown)], ", ")
	if len(u.nodes) > shown {
		what += fmt.Sprintf(" and %d more", len(u.nodes)-shown)
	}
	if u.setting != "" {
		what = strings.TrimSuffix(u.setting+" on "+what, " on ")
	}
	when := u.when.Format("2006-01-02 15:04 MST")
	switch {
	case !u.had:
		return "bring back " + what + " (removed " + when + ")"
	case !u.has:
		return "remove " + what + " (added " + when + ")"
	}
	return "restore an earlier value of " + what + " (changed " + when + ")"
}

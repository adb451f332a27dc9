// Package dialect rewrites the Clusterfiles of sealos and sealer as slipway/v1 documents.
// docs/migrating.md gives the rules.
//
// Values keep their lines, and those of the wrong shape are passed on as they are, so that
// the checks of slipway/v1 cover every dialect and point into the user's own file.
package dialect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

// Dialect names the tool that a file was written for.
type Dialect string

// The dialects. Native is Slipway's own.
const (
	Native Dialect = ""
	Sealos Dialect = "sealos"
	Sealer Dialect = "sealer"
)

const (
	nativeVersion = "slipway/v1"
	maxDocuments  = 1000
)

// Note is a remark on one place of the file.
type Note = kubeadm.Problem

// Result is a translated file. If it has refusals, its documents are incomplete.
type Result struct {
	Documents         []*yaml.Node
	Notices, Refusals []Note
}

func ofVersion(apiVersion string) (d Dialect, known bool) {
	switch group, _, _ := strings.Cut(apiVersion, "/"); {
	case group == "sealos.io" || strings.HasSuffix(group, ".sealos.io"):
		return Sealos, true
	case strings.HasPrefix(group, "sealer.") || group == "zlink.aliyun.com":
		return Sealer, true
	default:
		return Native, group == "slipway"
	}
}

// Of returns the dialect of the Cluster document or, if that does not tell, of the others.
func Of(docs []*yaml.Node) Dialect {
	others := Native
	for _, doc := range docs {
		d, known := ofVersion(textOf(find(doc, "apiVersion")))
		if known && textOf(find(doc, "kind")) == "Cluster" {
			return d
		}
		others = cmp.Or(others, d)
	}
	return others
}

var versionField = regexp.MustCompile(`(?im)^([^#\n]*?)\bapiVersion["']?[ \t]*:[ \t]*["']?([\w.-]+/)`)

// Guess returns the dialect of a template, which need not be YAML yet. It goes by the
// apiVersion furthest left, because those in a Config's data are indented.
func Guess(text string) Dialect {
	guess, column := Native, len(text)
	for _, match := range versionField.FindAllStringSubmatch(text, -1) {
		d, known := ofVersion(match[2])
		if at := len(match[1]); known && (at < column || at == column && d == Sealos) {
			guess, column = d, at
		}
	}
	return guess
}

// translator collects what the documents of one file say of the cluster.
type translator struct {
	Result
	from Dialect
	// meansHosts says that the file has a group, or a field that is not known and may be one misspelt.
	meansHosts bool
	noticed    map[string]bool // the messages of noticeOnce

	cluster, spec *yaml.Node // of slipway/v1
	// env holds the cluster's variables, and flagEnv those of the command line, which win.
	env, flagEnv map[string]*yaml.Node
	images       map[string]string // ours, by the name in the file
	base         string
	hosts        []*host
	hooks        []hook
	launch       *yaml.Node // sealer's launch commands
	configs      []*yaml.Node
	disabled     []*yaml.Node // the add-ons that skipPhases names
}

// Translate rewrites documents that have no aliases. env holds the variables of the command line.
func Translate(from Dialect, docs []*yaml.Node, env map[string]string) Result {
	t := &translator{from: from, noticed: map[string]bool{}, images: map[string]string{}, flagEnv: map[string]*yaml.Node{}}
	if len(docs) > maxDocuments {
		t.refuse(docs[maxDocuments].Line, "", "the file exceeds the limit of %d documents", maxDocuments)
		return t.Result
	}
	for name, value := range env {
		t.flagEnv[name] = text(value, 0)
	}
	byKind, native := t.sortOut(docs)
	if len(byKind["Cluster"]) == 0 {
		if len(t.Refusals) == 0 {
			t.refuse(1, "", "the file has %s documents but no Cluster; put them after the Cluster, in one file", from)
		}
		return t.Result
	}

	t.readCluster(t.only(byKind["Cluster"]))
	for _, doc := range byKind["Config"] {
		t.readConfig(doc)
	}
	if doc := t.only(byKind["Application"]); doc != nil {
		t.readApplication(doc)
	}
	t.readPlugins(byKind["Plugin"])
	var overrides []*yaml.Node
	for _, kind := range kubeadm.Kinds() {
		if doc := t.only(byKind[kind]); doc != nil {
			overrides = append(overrides, t.readKubeadm(kind, doc))
		}
	}
	t.writeHosts()
	t.completeNetwork()

	t.Documents = slices.Concat([]*yaml.Node{t.cluster}, t.disableAddons(overrides), t.configs, t.writeHooks(), native)
	slices.SortStableFunc(t.Notices, func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
	return t.Result
}

// sortOut groups the documents that the other tool would read, and sets those of slipway/v1 apart.
func (t *translator) sortOut(docs []*yaml.Node) (byKind map[string][]*yaml.Node, native []*yaml.Node) {
	kinds := append(kubeadm.Kinds(), "Cluster", "Config")
	if t.from == Sealer {
		kinds = append(kinds, "Plugin", "Application")
	}
	byKind = map[string][]*yaml.Node{}
	for _, doc := range docs {
		switch kind := textOf(find(doc, "kind")); {
		case textOf(find(doc, "apiVersion")) == nativeVersion:
			native = append(native, doc)
		case slices.Contains(kinds, kind):
			byKind[kind] = append(byKind[kind], doc)
		case isMistyped(kind, kinds):
			t.refuse(find(doc, "kind").Line, "kind", "%s would pass over the kind %.80q; write one of %s, or remove the document", t.from, kind, strings.Join(kinds, ", "))
		case kind == "":
			t.notice(doc.Line, "", "a document with no kind is not used")
		default:
			t.notice(doc.Line, "kind", "a document of the kind %.80q is not used, nor does %s read it%s", kind, t.from, didYouMean(kind, kinds))
		}
	}
	return byKind, native
}

// isMistyped tells a kind that was meant to be read from one that is some other program's.
func isMistyped(kind string, kinds []string) bool {
	letters := strings.TrimFunc(kind, func(c rune) bool { return !unicode.IsLetter(c) })
	return strings.ContainsFunc(kind, func(c rune) bool { return c > unicode.MaxASCII }) ||
		slices.ContainsFunc(kinds, func(known string) bool { return strings.EqualFold(known, letters) })
}

// only picks one of the documents of a kind, as the other tool does.
func (t *translator) only(docs []*yaml.Node) *yaml.Node {
	if len(docs) == 0 {
		return nil
	}
	chosen := docs[0]
	if t.from == Sealer {
		chosen = docs[len(docs)-1]
	}
	for _, doc := range docs {
		if doc != chosen {
			t.notice(doc.Line, textOf(find(doc, "kind")), "is not used: as in %s, the one on line %d counts", t.from, chosen.Line)
		}
	}
	return chosen
}

func (t *translator) notice(line int, path, format string, args ...any) {
	t.Notices = append(t.Notices, Note{Line: line, Path: path, Message: fmt.Sprintf(format, args...)})
}

// noticeOnce is for a difference that many places of a file share.
func (t *translator) noticeOnce(line int, path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if !t.noticed[message] {
		t.noticed[message] = true
		t.notice(line, path, "%s", message)
	}
}

func (t *translator) refuse(line int, path, format string, args ...any) {
	t.Refusals = append(t.Refusals, Note{Line: line, Path: path, Message: fmt.Sprintf(format, args...)})
}

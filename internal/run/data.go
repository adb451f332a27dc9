package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// served is what one master's own API server holds.
type served struct {
	// ready says that it has answered, and err why a ready one has not.
	ready bool
	err   error
	// record is nil if the Secret is missing, or damaged as recordErr says.
	record    *records.Record
	recordErr error
	origin    kube.Origin
	// bare says that the API has neither the Secret nor kubeadm's settings. Only then is joined known,
	// which is when the master finished joining.
	bare   bool
	joined time.Time
}

func (m *Member) askAPI(ctx context.Context, patience time.Duration) served {
	if !m.Serving(ctx) {
		return served{}
	}
	return m.readAPI(ctx, patience)
}

func (m *Member) readAPI(ctx context.Context, patience time.Duration) (seen served) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if seen.record, seen.err = records.FromSecret(ctx, m.Client); errors.Is(seen.err, records.ErrDamaged) {
		seen.recordErr, seen.err = seen.err, nil
	}
	if seen.err == nil {
		seen.origin, seen.err = m.Client.Origin(ctx)
	}
	if seen.err == nil && seen.record == nil && seen.recordErr == nil && m.Established() {
		var configured bool
		if configured, seen.err = m.Client.Configured(ctx); seen.err == nil && !configured {
			seen.bare = true
			seen.joined, seen.err = modified(ctx, m.Node, KubeletConf)
		}
	}
	seen.ready = seen.err == nil
	return seen
}

func modified(ctx context.Context, node infradriver.Node, path string) (time.Time, error) {
	var output bytes.Buffer
	if err := node.Run(ctx, infradriver.Command{Argv: []string{"stat", "-c", "%Y", path}, Stdout: &output}); err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(output.String()), 10, 64)
	return time.Unix(seconds, 0), err
}

// foreignData says if a master serves other data than the cluster's. onDisk is its own copy of the
// record, if that is sound, and joins counts the nodes that have joined.
func (s served) foreignData(onDisk *records.Record, all []served, joins int) etcd.Loss {
	switch {
	case !s.ready:
		return ""
	case s.record != nil && onDisk != nil && s.record.UID != onDisk.UID:
		return "its etcd holds another cluster of this name"
	// A first install that was cut off is bare too, but its data is older than the master's join, and no other node has joined.
	case s.bare && (joins > 1 || s.origin.Created.After(s.joined)):
		return "its etcd has lost the data, and serves an empty cluster"
	case slices.ContainsFunc(all, func(other served) bool {
		return other.ready && !other.bare && other.origin.UID != s.origin.UID && other.origin.Created.Before(s.origin.Created)
	}):
		return "its etcd has lost the data, and has founded a second cluster"
	}
	return ""
}

func (c *Cluster) joins() int {
	return len(slices.DeleteFunc(c.All(), func(m *Member) bool { return !m.Started() }))
}

// CheckLateAPI returns an error if a master whose API server has come up since Discover serves other data than
// the cluster's, or does not say.
func (c *Cluster) CheckLateAPI(ctx context.Context, master *Member) error {
	if master.votes || master.Client == nil || master.Loss != "" || !master.Established() {
		return nil
	}
	apis := []served{master.readAPI(ctx, time.Minute)}
	if master != c.Leader {
		apis = append(apis, c.Leader.askAPI(ctx, time.Minute))
	}
	if loss := apis[0].foreignData(c.Record, apis, c.joins()); loss != "" {
		return lateLoss(master, loss)
	}
	return apis[0].err
}

// CheckLateDisk returns an error if the etcd of a master that was down at Discover has since failed on its data.
func (c *Cluster) CheckLateDisk(ctx context.Context, master *Member) error {
	if master.votes || master.Loss != "" || !master.Established() || c.Record.Fixed.EtcdDataDir == "" {
		return nil
	}
	// Whoever waits for the master learns by itself that it is out of reach.
	if loss, _ := etcd.InspectDisk(ctx, master.Node, c.Record.Fixed.EtcdDataDir); loss != "" {
		return lateLoss(master, loss)
	}
	return nil
}

// ErrLateLoss is wrapped by the error for a loss of data that showed only after the plan. A new plan can deal with it.
var ErrLateLoss = errors.New("the cluster's data is lost")

func lateLoss(master *Member, loss etcd.Loss) error {
	return fmt.Errorf("%w on %s (%s): `slipway status` says whether `slipway apply` or `slipway restore` brings it back", ErrLateLoss, master.Label(), loss)
}

// LostMasters returns the masters whose copy of the data cannot be used.
func (c *Cluster) LostMasters() []*Member {
	return slices.DeleteFunc(c.All(), func(m *Member) bool { return m.Loss == "" })
}

func describeLosses(lost []*Member) string {
	var problems Problems
	for _, member := range lost {
		problems.Addf(member.Label(), "%s", member.Loss)
	}
	return strings.Join(problems.lines(), "; ")
}

// Salvageable reports whether the master still serves data of which its disk has lost the files.
func (m *Member) Salvageable() bool { return m.Loss != "" && m.votes }

// DataLost returns an error if no master that can be reached has the cluster's data.
func (c *Cluster) DataLost() error {
	lost := c.LostMasters()
	if len(lost) == 0 || (c.Leader.Loss == "" && c.Leader.Established()) {
		return nil
	}
	if c.Leader.Salvageable() {
		return fmt.Errorf("the cluster's data is lost on disk (%s), and lasts only while that etcd runs: "+
			"save it now with `slipway backup`, and give that to `slipway restore`", describeLosses(lost))
	}
	var absent []string
	for _, member := range c.All() {
		if member.Host.IsMaster() && member.Facts == nil && member.State != infradriver.Absent {
			absent = append(absent, member.Label())
		}
	}
	if len(absent) > 0 {
		return fmt.Errorf("the cluster's data is lost on every master that can be reached (%s): bring back %s, or else go back to a backup with `slipway restore`",
			describeLosses(lost), strings.Join(absent, " and "))
	}
	return fmt.Errorf("the cluster's data is lost (%s): bring it back from a backup with `slipway restore`", describeLosses(lost))
}

// CheckData returns an error if the cluster cannot work again, or cannot be changed, until its data,
// its CA or its record is back. record is what Discover has found.
func (c *Cluster) CheckData(record *records.Record) error {
	if c.surveyErr != nil {
		return c.surveyErr
	} else if record != nil && record.Restoring {
		return records.ErrRestoring
	} else if err := c.DataLost(); err != nil {
		return err
	} else if record == nil {
		return c.recordLost()
	}
	lost := c.LostMasters()
	if len(lost) == 0 || 2*len(lost) < len(record.Masters()) || c.Leader.votes {
		return nil
	}
	return fmt.Errorf("etcd has no majority, because its data is lost on %d of %d masters (%s): save the copy on %s with `slipway backup`, and give that to `slipway restore`",
		len(lost), len(record.Masters()), describeLosses(lost), c.Leader.Label())
}

// recordLost tells a cluster that has no sound copy of its record from one that is yet to be made.
func (c *Cluster) recordLost() error {
	var problems Problems
	for _, member := range c.All() {
		problems.Add(member.Label(), member.RecordErr)
	}
	if len(problems) == 0 {
		return nil
	}
	problems.Add("", c.SecretErr)
	return fmt.Errorf("no sound copy of the cluster's record can be read (%s): bring up another master or the API, "+
		"or put record.json from a backup in that file's place", strings.Join(problems.lines(), "; "))
}

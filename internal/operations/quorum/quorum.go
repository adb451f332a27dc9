// Package quorum brings back a cluster that has lost most of its masters, from the data of one. Pods go on running.
package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Recovery makes one master etcd's only member, and takes those that are gone out of the cluster. The rest is an apply's work.
type Recovery struct {
	// From is a master's name or address.
	From string
	// Scratch is a local file that it may write.
	Scratch string
	// Check may refuse the record, from which the apply afterwards starts.
	Check   func(*records.Record) error
	isolate bool
}

// Find observes and plans. Its step asks the user.
func (r *Recovery) Find(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	snap, err := task.Observe(ctx, observe.Scope{})
	if err == nil && snap.API.Answers {
		snap, err = state.Observer.Inspect(ctx, task, snapshot.Inquiry{EtcdMembers: true})
	}
	if err != nil {
		return nil, err
	}
	made, err := plan.MakeRecovery(state.File, snap, r.From)
	if err != nil {
		return nil, err
	}
	task.Adopt(made.Plan)
	if r.isolate = made.Isolate; !made.Isolate && len(made.Departing()) == 0 {
		return nil, r.Check(snap.Record)
	}
	steps.Add("", func(ctx context.Context) error {
		err := state.Operator.Confirm(ctx)
		state.Confirmed.Store(err == nil)
		return err
	})
	return steps, cmp.Or(r.Check(snap.Record), checkDown(ctx, task), checkLatest(ctx, task))
}

// checkDown refuses to give up a master whose etcd answers the chosen one, although Slipway cannot log in to it.
func checkDown(ctx context.Context, task *run.Task) error {
	state := task.State()
	var problems problem.List
	for _, master := range state.With(plan.Remove) {
		// Once the chosen master is alone, the others' etcd may be on its way to learning that.
		if len(master.Addresses) == 0 || state.Leader.Votes {
			continue
		}
		if etcd.PeerListens(ctx, task.NodeOf(state.Leader), master.Addrs()[0]) {
			problems.Addf(master.Label(), "its etcd still runs, and may have later data: repair the login to it, or switch it off")
		}
	}
	return problems.Err()
}

// checkLatest refuses if another master says that it has later writes. One that has restarted without a majority says nothing.
func checkLatest(ctx context.Context, task *run.Task) error {
	state := task.State()
	revision := func(master *run.Member) int64 {
		client, err := state.Observer.Etcd(master.Machine)
		if err != nil {
			return 0
		}
		defer client.Close()
		status, _ := client.Status(ctx)
		return status.Revision
	}
	for _, other := range state.Those(func(m *run.Member) bool { return m.Intent == plan.Rejoin && m.Loss == "" }) {
		if own, theirs := revision(state.Leader), revision(other); own > 0 && theirs > own {
			return fmt.Errorf("%s has later writes than %s (revision %d against %d): pass --from %[1]s", other.Name, state.Leader.Name, theirs, own)
		}
	}
	return nil
}

// Recover is the chosen master's task.
func (r *Recovery) Recover(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	if r.isolate {
		steps = run.Steps{
			{What: "make this master etcd's only member", Do: r.isolateMember},
			{What: "wait for the API server", Kind: plan.Wait, Do: verify.AwaitAPI},
		}
	}
	if gone := task.State().Plan.Departing(); len(gone) > 0 {
		steps = append(steps, run.Step{What: "give up " + strings.Join(gone, " and "), Do: giveUp})
	} else if r.isolate {
		steps = append(steps, run.Step{Do: giveUp})
	}
	return steps, nil
}

func (r *Recovery) isolateMember(ctx context.Context, task *run.Task) (err error) {
	state, node := task.State(), task.Node()
	if err := guard.GiveUpMembers(ctx, task); err != nil {
		return err
	}
	known, err := facts.Gather(ctx, node, facts.Questions{Contents: []string{staticpod.Etcd.Manifest()}})
	if err != nil {
		return err
	}
	founder, err := etcd.FounderIn(known.Contents[staticpod.Etcd.Manifest()], state.Record().Fixed.EtcdDataDir)
	if err != nil {
		return err
	}
	founder.Address = task.Member().Addrs()[0]
	if err := errors.Join(task.Systemctl(ctx, "stop", install.KubeletUnit), task.Systemctl(ctx, "start", install.ContainerdUnit)); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, task.Systemctl(context.WithoutCancel(ctx), "start", install.KubeletUnit))
	}()
	if err := controlplane.StopPods(ctx, node, controlplane.StopOrder()...); err != nil {
		return err
	}
	var alone etcd.Founding
	if err := task.Watch(ctx, "etcd to go on alone", nil, func(ctx context.Context) (err error) {
		alone, err = founder.Isolate(ctx, node)
		return err
	}); err != nil {
		return err
	}
	if err := r.advance(ctx, node, alone.Database()); err != nil {
		return err
	}
	// Only now is the others' data no longer needed. The next apply gives each of them a new member.
	for _, other := range state.With(plan.Rejoin) {
		if err := task.NodeOf(other).WriteFiles(ctx, infradriver.NewFile(etcd.RejoinMark, 0o600, nil)); err != nil {
			return fmt.Errorf("%s: %w", other.Label(), err)
		}
	}
	return guard.ReplaceData(ctx, task, alone)
}

// advance has every client list again, as after a restore.
func (r *Recovery) advance(ctx context.Context, node infradriver.Node, database string) error {
	if err := os.MkdirAll(filepath.Dir(r.Scratch), 0o700); err != nil {
		return err
	}
	defer os.Remove(r.Scratch)
	if err := command.Download(ctx, node, database, r.Scratch); err != nil {
		return err
	}
	if err := etcd.Advance(r.Scratch, time.Now()); err != nil {
		return err
	}
	return command.Upload(ctx, node, r.Scratch, database)
}

// giveUp changes the record last, which so leads a run that is cut off to the same masters.
func giveUp(ctx context.Context, task *run.Task) error {
	state := task.State()
	if err := state.Records.CatchUp(ctx, state.API); err != nil {
		return err
	}
	for _, master := range state.With(plan.Remove) {
		master.Gone.Store(true)
		if err := guard.DeleteNode(ctx, task, master, nil); err != nil {
			return err
		}
		task.Warn(plan.Uncleaned(master.Label()+" is given up", true))
	}
	next, err := plan.GiveUp(state.Record(), state.Plan.Departing(), time.Now())
	if err != nil {
		return err
	}
	return task.UpdateRecord(ctx, func(record *records.Record) { *record = *next })
}

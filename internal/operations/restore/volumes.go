package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/node/volumecopy"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

// SendVolumes unpacks the backup's volumes on their nodes, beside the present ones, while the live cluster is whole.
func (r *Restoration) SendVolumes(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	placements := task.State().Plan.Sent(task.State().Request)
	for _, placed := range placements {
		steps.Note(plan.Alter, "send "+strings.Join(placed.Folders, ", ")+" to "+placed.To)
	}
	if len(placements) > 0 {
		steps.Add("", func(ctx context.Context) error { return r.sendVolumes(ctx, task) })
	}
	return steps, nil
}

func (r *Restoration) sendVolumes(ctx context.Context, task *run.Task) (err error) {
	state, disks := task.State(), map[string]volumecopy.Disk{}
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			defer cancel()
			for _, disk := range disks {
				_, _ = disk.Prepare(ctx) // the next attempt makes room otherwise
			}
		}
	}()
	for _, member := range state.Members() {
		if !slices.ContainsFunc(state.Plan.Placements, func(placed plan.Placement) bool { return placed.To == member.Name }) {
			continue
		}
		disks[member.Name] = volumecopy.On(task.NodeOf(member))
		room, err := disks[member.Name].Prepare(ctx)
		if err == nil {
			err = state.Plan.CheckRoom(&member.Node, room)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", member.Label(), err)
		}
	}
	left := state.Plan.Placements
	return r.Archive.EachVolumeSet(func(set backupfile.VolumeSet, stream io.Reader) error {
		if len(left) == 0 || !slices.Equal(left[0].Folders, set.Folders) {
			return errors.New("the backup has changed while it was read")
		}
		to, what := left[0].To, strings.Join(set.Folders, ", ")
		left = left[1:]
		task.Step("send " + what + " to " + to)
		meter := volumecopy.NewMeter(set.Bytes, func(done, total int64) { task.Bytes("volume", done, total) })
		if err := disks[to].Unpack(ctx, set.Folders, io.TeeReader(stream, meter)); err != nil {
			return fmt.Errorf("send %s to %s: %w", what, to, err)
		}
		meter.End()
		return nil
	})
}

// PlaceVolumes moves them into place on a node that runs no pod.
func PlaceVolumes(_ context.Context, task *run.Task) (run.Steps, error) {
	if !slices.ContainsFunc(task.State().Plan.Sent(task.State().Request), func(placed plan.Placement) bool { return placed.To == task.Member().Name }) {
		return nil, nil
	}
	return run.Steps{{What: "put the backup's volumes in place", Do: guard.PlaceVolumes}}, nil
}

// moveVolumes comes before the old Nodes go, so that the pods that replace theirs find the new ones. It goes
// by what the nodes have, which may be from an earlier attempt.
func moveVolumes(ctx context.Context, task *run.Task) error {
	state := task.State()
	if len(state.Plan.Placements) == 0 {
		return nil
	}
	stored, err := state.API.PersistentVolumes(ctx)
	if err != nil {
		return err
	}
	for _, moved := range state.Plan.Moves(stored) {
		volume := storage.Describe(*moved)
		heir := state.Those(func(m *run.Member) bool { return m.Name == volume.Nodes[0] })[0]
		if state.Request.NoVolumes && task.NodeOf(heir).Run(ctx, infradriver.Command{Argv: []string{"test", "-d", volume.Path}}) != nil {
			continue
		}
		task.Step("move the volume " + moved.Name + " to " + heir.Name)
		if err := guard.MoveVolume(ctx, task, moved); err != nil {
			return err
		}
	}
	return nil
}

package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/volumecopy"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/plan"
)

// SendVolumes unpacks the backup's volumes on their nodes, beside the present ones, while the live cluster is whole.
func (r *Restoration) SendVolumes(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	placements := task.State().Plan.Placements
	for _, placed := range placements {
		steps.Note(plan.Alter, "send "+strings.Join(placed.Folders, ", ")+" to "+placed.To)
	}
	if len(placements) > 0 {
		steps.Add("", func(ctx context.Context) error { return r.sendVolumes(ctx, task) })
	}
	return steps, nil
}

func (r *Restoration) sendVolumes(ctx context.Context, task *run.Task) error {
	state := task.State()
	needed, disks := map[string]int64{}, map[string]volumecopy.Disk{}
	for _, placed := range state.Plan.Placements {
		needed[placed.To] += placed.Bytes
	}
	for _, member := range state.Members() {
		need, gets := needed[member.Name]
		if !gets {
			continue
		}
		disks[member.Name] = volumecopy.On(task.NodeOf(member))
		if free, err := disks[member.Name].Prepare(ctx); err != nil {
			return fmt.Errorf("%s: %w", member.Label(), err)
		} else if free < need {
			return fmt.Errorf("%s has %s free in %s, and its volumes need %s: make room, or pass --no-volumes",
				member.Label(), humanize.IBytes(uint64(free)), install.VolumesDir, humanize.IBytes(uint64(need)))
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
	if !slices.ContainsFunc(task.State().Plan.Placements, func(placed plan.Placement) bool { return placed.To == task.Member().Name }) {
		return nil, nil
	}
	return run.Steps{{What: "put the backup's volumes in place", Do: guard.PlaceVolumes}}, nil
}

// moveVolumes comes before the old Nodes go, so that the pods that replace theirs find the new ones.
func (r *Restoration) moveVolumes(task *run.Task) (steps run.Steps) {
	for _, moved := range task.State().Plan.Moves(r.Archive.PersistentVolumes) {
		steps.Add("move the volume "+moved.Name+" to "+storage.Describe(*moved).Nodes[0], func(ctx context.Context) error {
			return guard.MoveVolume(ctx, task, moved)
		})
	}
	return steps
}

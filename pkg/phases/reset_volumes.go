package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/run"
)

// findVolumes lists what a reset concerns. Only the API can say that a volume's data may go; where it
// does not answer, the folders on the nodes are all that is known.
func findVolumes(ctx context.Context, task *run.Task) {
	state := task.Cluster()
	var volumes []storage.Volume
	if state.Leader != nil && state.Leader.Loss == "" && state.Leader.Serving(ctx) {
		var err error
		if volumes, err = storage.Volumes(ctx, state.API); err != nil {
			task.Warn(err.Error())
		}
	}
	for _, volume := range volumes {
		for _, node := range volume.Nodes {
			place := node + ":" + volume.Path
			state.Removal.Deletable = slices.DeleteFunc(state.Removal.Deletable, func(other string) bool { return other == place })
			if !volume.Retain && volume.Path != "" {
				state.Removal.Deletable = append(state.Removal.Deletable, place)
			}
		}
	}
	found, err := run.LookAtVolumes(ctx, slices.DeleteFunc(state.All(), func(m *run.Member) bool { return !state.Holds(m) }), volumes)
	if err != nil {
		task.Warn(err.Error())
	}
	for _, disk := range found {
		volumes = append(volumes, disk.Unnamed...)
	}
	state.Removal.Volumes = volumes
}

// sparedPaths looks at the host again, since it may have gained a volume while the user was asked.
func sparedPaths(ctx context.Context, task *run.Task) (paths []string, _ error) {
	state, member := task.Cluster(), task.Member()
	volumes := state.Removal.VolumesOn(member.Name())
	disk, err := storage.Look(ctx, task.Node(), member.Name(), volumes)
	for _, volume := range append(volumes, disk.Unnamed...) {
		if volume.Path != "" && state.Spares(member, volume) {
			paths = append(paths, volume.Path)
		}
	}
	return paths, err
}

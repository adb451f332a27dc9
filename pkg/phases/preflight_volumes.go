package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// volumesLostWith finds the data that only the named nodes have, in the API and on their disks.
func volumesLostWith(ctx context.Context, state *run.Cluster, record *records.Record, names []string) ([]storage.Volume, error) {
	volumes, err := storage.Volumes(ctx, state.API)
	if err != nil {
		return nil, err
	}
	members := slices.DeleteFunc(state.All(), func(m *run.Member) bool { return !slices.Contains(names, m.Name()) || !isOurs(record, m) })
	found, err := run.LookAtVolumes(ctx, members, volumes)
	for _, disk := range found {
		volumes = append(volumes, disk.Unnamed...)
	}
	return storage.LostWith(volumes, names), err
}

// planVolumes refuses a removal that would take data with it, unless that loss was asked for.
func planVolumes(ctx context.Context, state *run.Cluster, previous *records.Record) (problems run.Problems) {
	names := slices.Concat(state.Departing(), state.Removal.Postponed)
	// Once machines have been made, the user has agreed to the list as it was.
	if len(names) == 0 || state.Created || !state.Leader.Serving(ctx) {
		return nil
	}
	var err error
	state.Removal.Volumes, err = volumesLostWith(ctx, state, previous, names)
	if problems.Add("", err); state.Removal.DeleteVolumes {
		return problems
	}
	for _, volume := range state.Removal.Volumes {
		// An earlier run may have had the user's word for it.
		if recorded, _ := previous.Node(volume.Nodes[0]); volume.Wanted() && !slices.Contains(recorded.Volumes, volume.ID()) {
			problems.Addf(volume.Nodes[0], "this node has the only copy of %s: move that data away and delete it here, or pass --delete-volumes to lose it", volume)
		}
	}
	return problems
}

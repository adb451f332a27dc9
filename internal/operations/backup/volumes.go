package backup

import (
	"context"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/node/volumecopy"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/plan"
)

// chooseVolumes goes by the nodes' disks, so it needs no API. The snapshot tells what is missing from those.
func (b *Backup) chooseVolumes(ctx context.Context, task *run.Task, stored []corev1.PersistentVolume) (backupfile.Volumes, error) {
	var sets []backupfile.VolumeSet
	nodes := map[string]*run.Member{}
	if b.Volumes {
		members := task.State().Those(func(m *run.Member) bool { return m.Conn() != nil && m.IsNodeOf(task.State().Record()) })
		found := make([][]volumecopy.Set, len(members))
		var listing errgroup.Group
		listing.SetLimit(64)
		for i, member := range members {
			nodes[member.Name] = member
			listing.Go(func() (err error) {
				if found[i], err = volumecopy.On(task.NodeOf(member)).Sets(ctx); err != nil {
					return fmt.Errorf("%s: %w", member.Label(), err)
				}
				return nil
			})
		}
		if err := listing.Wait(); err != nil {
			return backupfile.Volumes{}, err
		}
		for i, member := range members {
			for _, set := range found[i] {
				sets = append(sets, backupfile.VolumeSet{Node: member.Name, Folders: set.Folders, Bytes: set.Bytes})
			}
		}
	}
	b.Stored, b.Held, b.Lacking = stored, sets, plan.Uncovered(stored, sets)
	for _, volume := range b.Lacking.Own {
		// A node that has left the cluster is not awaited.
		if _, member := task.State().Record().Node(volume.Nodes[0]); b.Volumes && member && nodes[volume.Nodes[0]] == nil {
			b.Unreachable = append(b.Unreachable, volume)
		}
	}
	return backupfile.Volumes{Sets: sets, Partial: !b.Volumes || len(b.Lacking.Own) > 0, Copy: func(set backupfile.VolumeSet, w io.Writer) error {
		what := strings.Join(set.Folders, ", ")
		task.Await("copy " + what + " from " + set.Node)
		meter := volumecopy.NewMeter(set.Bytes, func(done, total int64) { task.Bytes("volume", done, total) })
		if err := volumecopy.On(task.NodeOf(nodes[set.Node])).Copy(ctx, set.Folders, io.MultiWriter(w, meter)); err != nil {
			return fmt.Errorf("copy %s from %s: %w", what, set.Node, err)
		}
		meter.End()
		return nil
	}}, nil
}

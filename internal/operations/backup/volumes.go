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
	stored, known := storedVolumes(ctx, task, stored)
	b.Stored, b.Held, b.Lacking = stored, sets, plan.Uncovered(stored, sets)
	var lacking []string
	for _, volume := range b.Lacking.Own {
		lacking = append(lacking, volume.Folder())
	}
	// A node that has left the cluster is not awaited.
	for _, node := range task.State().Record().Nodes {
		if !b.Volumes || nodes[node.Name] != nil {
			continue
		} else if !known {
			b.Unreachable.Addf(node.Name, "the node cannot be reached, and may have volumes")
		}
		for _, volume := range b.Lacking.Own {
			if volume.IsOn(node.Name) {
				b.Unreachable.Addf(node.Name, "the node cannot be reached, and has %s", volume)
			}
		}
	}
	return backupfile.Volumes{Sets: sets, Lacking: lacking, Partial: !b.Volumes || (!known && len(b.Unreachable) > 0), Copy: func(set backupfile.VolumeSet, w io.Writer) error {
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

// storedVolumes asks the API where the snapshot cannot tell: with an external etcd, or the user's own encryption.
func storedVolumes(ctx context.Context, task *run.Task, inSnapshot []corev1.PersistentVolume) (_ []corev1.PersistentVolume, known bool) {
	record := task.State().Record()
	if len(inSnapshot) > 0 {
		return inSnapshot, true
	} else if task.State().Observer.Snapshot().API.Answers {
		listed, err := task.State().API.PersistentVolumes(ctx)
		return listed, err == nil
	}
	return nil, record.Fixed.EtcdDataDir != "" && (record.Secrets != "" || !record.Hardened)
}

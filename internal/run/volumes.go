package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/storage"
)

// LookAtVolumes compares the disks of those members that answer with the volumes.
func LookAtVolumes(ctx context.Context, members []*Member, volumes []storage.Volume) ([]storage.OnNode, error) {
	found, failures := make([]storage.OnNode, len(members)), make([]error, len(members))
	var group errgroup.Group
	group.SetLimit(surveyors)
	for i, member := range members {
		if member.Facts == nil || member.Node == nil {
			continue
		}
		group.Go(func() (err error) {
			if found[i], err = storage.Look(ctx, member.Node, member.Name(), volumes); err != nil {
				failures[i] = fmt.Errorf("%s: %w", member.Label(), err)
			}
			return nil
		})
	}
	_ = group.Wait() // each member has its own error
	return found, errors.Join(failures...)
}

// MissingVolumes describes each bound volume whose data is known not to be there. The problems name
// nodes as Kubernetes does.
func (c *Cluster) MissingVolumes(ctx context.Context) (Problems, error) {
	volumes, err := storage.Volumes(ctx, c.API)
	volumes = slices.DeleteFunc(volumes, func(v storage.Volume) bool { return !v.Bound || len(v.Nodes) == 0 })
	if err != nil || len(volumes) == 0 {
		return nil, err
	}
	nodes, err := c.API.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	var problems Problems
	const cure = "delete the claim, to start with an empty one"
	for _, volume := range volumes {
		if !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return volume.IsOn(node.Name) }) {
			problems.Addf("", "the data of %s was on %s, which is not in the cluster: add that node again with its data, or %s", volume, strings.Join(volume.Nodes, ", "), cure)
		}
	}
	holders := slices.DeleteFunc(c.All(), func(m *Member) bool {
		return m.Gone.Load() || !slices.ContainsFunc(volumes, func(v storage.Volume) bool { return v.IsOn(m.Name()) }) ||
			!slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Name == m.Name() })
	})
	found, err := LookAtVolumes(ctx, holders, volumes)
	for i, holder := range holders {
		for _, volume := range found[i].Missing {
			problems.Addf(holder.Name(), "the data of %s is missing: put it back at %s, or %s", volume, volume.Path, cure)
		}
	}
	return problems, err
}

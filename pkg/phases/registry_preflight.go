package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const cureForNoRegistry = "make the base again with `slipway image base`, or set clusterRegistry.external"

// servedImages lists what the registry is to hold after the run, and refuses if it could not.
func servedImages(ctx context.Context, task *run.Task, previous *records.Record) ([]records.ServedImage, error) {
	state := task.Cluster()
	supplied, err := suppliedImages(ctx, task)
	if err != nil {
		return nil, err
	}
	var served []records.ServedImage
	if previous != nil {
		served = previous.Served
	}
	if served = registry.WithApplied(served, supplied); len(served) == 0 {
		return nil, nil
	}
	var problems run.Problems
	switch deliveryOf(state.File) {
	case fromMasters:
		for _, member := range state.Members {
			if member.Host.IsMaster() && member.Err == nil {
				problems.Add(member.Label(), errors.Join(judgeRegistryProgram(ctx, task.For(member)), judgeRegistryPort(ctx, task.For(member), state.File)))
			}
		}
	case fromExternal:
		problems.Add("", judgeExternal(ctx, state.File, registry.NewCatalog(served[:1], nil)))
	case preloaded:
		// Preflight looks again once it has created nodes.
		if !slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Err == nil && m.Facts == nil }) {
			warnOfDockersLimits(task, supplied)
		}
	}
	return served, problems.Err()
}

func judgeRegistryProgram(ctx context.Context, task *run.Task) error {
	bases, known := task.Cluster().Bases, task.Member().Facts
	from, err := bases.Any(ctx, task)
	if err == nil && known != nil && bases.Has(known.Arch) {
		from, err = bases.For(ctx, task, known.Arch)
	}
	if err != nil {
		return err
	}
	// A base that is still to be fetched has versions and no files.
	if _, found := from.File(base.RegistryProgram); found || (len(bases.Summary().Platforms) == 0 && from.Versions.Registry != "") {
		return nil
	}
	return fmt.Errorf("the cluster has container images to serve, and %s has no %s: %s", bases.Summary().Name, base.RegistryProgram, cureForNoRegistry)
}

func judgeRegistryPort(ctx context.Context, task *run.Task, file *clusterfile.Clusterfile) error {
	known, port := task.Member().Facts, file.Spec.ClusterRegistry.Port
	if known == nil || !slices.Contains(known.Listening, port) || (known.Units[install.RegistryUnit].Active && known.Holds(registry.Unit(port))) {
		return nil
	}
	if ours, err := registry.HasPort(ctx, task.Node(), port); err != nil || ours {
		return err
	}
	return waivable(task.Cluster(), "ports", fmt.Errorf("port %d is taken, and the registry needs it: stop what listens there, or apply another clusterRegistry.port", port))
}

// judgeExternal asks about some images, which shows whether the registry answers and takes the login.
func judgeExternal(ctx context.Context, file *clusterfile.Clusterfile, some registry.Catalog) error {
	external, err := openExternal(ctx, file)
	if err == nil {
		_, err = external.Lacking(ctx, some)
	}
	return err
}

// needsRegistryPort tells Preflight, ahead of the record, whether nodes will pull from the masters.
func needsRegistryPort(ctx context.Context, task *run.Task) bool {
	state := task.Cluster()
	if deliveryOf(state.File) != fromMasters {
		return false
	}
	supplied, _ := suppliedImages(ctx, task) // servedImages reports the error
	return len(supplied) > 0 || slices.ContainsFunc(state.Members, runsRegistry)
}

// suppliedImages are those that the Clusterfile's images embed, for the nodes' architectures.
func suppliedImages(ctx context.Context, task *run.Task) ([]embedded.Image, error) {
	state := task.Cluster()
	if len(state.Images.Listed) == 0 {
		return nil, nil
	}
	architectures, err := nodeArchitectures(ctx, state)
	if err != nil {
		return nil, err
	}
	var all []embedded.Image
	for _, listed := range state.Images.Listed {
		for _, arch := range architectures {
			payload, err := state.Images.Payload(ctx, task, listed, arch)
			if errors.Is(err, image.ErrNoPlatform) { // Preflight has refused that for each node that it can see
				continue
			} else if err != nil {
				return nil, err
			}
			images, err := embedded.Read(payload)
			if err != nil {
				return nil, err
			}
			all = append(all, images...)
		}
	}
	return registry.Union(all)
}

// nodeArchitectures counts the nodes that are out of sight too, so that what they need stays served.
// While no node is known, it has only the empty one, which stands for the likeliest.
func nodeArchitectures(ctx context.Context, state *run.Cluster) ([]string, error) {
	var architectures []string
	for _, member := range state.Members {
		if member.Facts != nil {
			architectures = append(architectures, member.Facts.Arch)
		}
	}
	if (state.Record == nil || len(architectures) < len(state.Record.Nodes)) && state.API != nil && state.API.Ready(ctx) == nil {
		nodes, err := state.API.Nodes(ctx)
		if err != nil {
			return nil, err
		}
		for _, node := range nodes {
			if arch := node.Status.NodeInfo.Architecture; arch != "" {
				architectures = append(architectures, arch)
			}
		}
	}
	if len(architectures) == 0 {
		return []string{""}, nil
	}
	slices.Sort(architectures)
	return slices.Compact(architectures), nil
}

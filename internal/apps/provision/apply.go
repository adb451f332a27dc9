// Package provision brings the applications' container images to where the nodes get them.
package provision

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Concerns reports whether a node has, or is to get, images or a registry.
func Concerns(task *run.Task) bool {
	state, member := task.State(), task.Member()
	return member.Err == nil && (member.RunsRegistry() || (len(state.Record().Served) > 0 && (Involves(task, state.File) || mayHoldOutdated(state, member))))
}

// Involves reports whether a Clusterfile's way of delivery has work for the task's node.
func Involves(task *run.Task, file *clusterfile.Clusterfile) bool {
	way := registry.DeliveryOf(file)
	return way == registry.Preloaded || task.Leads() || (way == registry.FromMasters && task.Member().Host.IsMaster())
}

// Steps make the images that the record names available to the nodes.
func Steps(ctx context.Context, task *run.Task) (run.Steps, error) {
	state, member := task.State(), task.Member()
	if !Concerns(task) {
		return nil, nil
	}
	// Only a plan gets here before there is a cluster.
	if state.Authority == nil || member.Facts == nil {
		return run.Steps{{What: "provide the container images " + registry.Names(registry.NewCatalog(state.Record().Served, nil).Elsewhere)}}, nil
	}
	way := registry.DeliveryOf(state.File)
	own := ownImages(state)
	var err error
	var work run.Steps
	if served := state.Record().Served; len(served) > 0 && Involves(task, state.File) {
		// During a restore there is no API yet in which to note that an image is gone.
		images := Provision{File: state.File, Catalog: registry.NewCatalog(served, state.Embedded), Recorded: !state.Record().Restoring}
		switch way {
		case registry.FromMasters:
			work, err = images.OnMaster(ctx, task)
		case registry.FromExternal:
			work, err = images.InExternal(ctx, task)
		case registry.Preloaded:
			work, err = images.InDocker(ctx, task, own)
		}
		if err != nil {
			return nil, err
		}
	}
	if member.RunsRegistry() && len(state.Record().Served) == 0 {
		work.Add("remove the registry's last images", func(ctx context.Context) error { return emptyRegistry(ctx, task) })
	}
	if member.RunsRegistry() && (way != registry.FromMasters || len(state.Record().Served) == 0) {
		work.Add("stop the registry", func(ctx context.Context) error { return registry.Stop(ctx, task.Node()) })
	}
	outdated, err := outdatedOn(ctx, task)
	if outdated = slices.DeleteFunc(outdated, own); len(outdated) > 0 {
		work.Add("drop the earlier "+strings.Join(outdated, ", "), func(ctx context.Context) error { return registry.Drop(ctx, task.Node(), outdated) })
	}
	return work, err
}

func emptyRegistry(ctx context.Context, task *run.Task) error {
	storage, err := registry.Survey(ctx, task.Node())
	if err != nil {
		return err
	}
	return storage.Remove(ctx, storage.Surplus(nil))
}

// ownImages returns a test for the names of the images that Bootstrap and the runtime look after.
func ownImages(state *run.State) func(name string) bool {
	names := []string{registry.FullName(state.File.Spec.ContainerRuntime.SandboxImage)}
	for _, system := range state.Base.SystemImages {
		names = append(names, system.Ref)
	}
	return func(name string) bool { return slices.Contains(names, name) }
}

// mayHoldOutdated goes by the facts and the record, so that no node is asked until a tag has moved.
func mayHoldOutdated(state *run.State, member *run.Member) bool {
	if registry.DeliveryOf(state.File) == registry.Preloaded || !member.Started() || !member.Facts.ImagesListed {
		return false
	}
	served, pinned := state.Record().Served, member.Facts.Images
	return len(registry.Outdated(served, pinned, pinned)) > 0 || slices.ContainsFunc(served, func(s records.ServedImage) bool { return len(s.Replaced) > 0 })
}

// outdatedOn lists the images that keep a node from pulling what is now served under their names.
func outdatedOn(ctx context.Context, task *run.Task) ([]string, error) {
	state, member := task.State(), task.Member()
	if !mayHoldOutdated(state, member) {
		return nil, nil
	}
	held, err := registry.ContainerdImages(ctx, task.Node())
	return registry.Outdated(state.Record().Served, held, member.Facts.Images), err
}

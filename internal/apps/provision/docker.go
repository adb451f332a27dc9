package provision

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// InDocker preloads the images that the node lacks, but for those that own is true of.
func (p Provision) InDocker(ctx context.Context, task *run.Task, own func(name string) bool) (run.Steps, error) {
	present, err := registry.DockerImages(ctx, task.Node())
	// Only Bootstrap, which a dry run leaves out, starts Docker.
	if err != nil && !task.Member().InstalledNow() && !task.Member().Facts.DockerImagesListed {
		return run.Steps{{What: "preload the container images", Do: func(context.Context, *run.Task) error { return err }}}, nil
	} else if err != nil {
		return nil, err
	}
	all := slices.Concat(p.Catalog.AtHand, p.Catalog.Elsewhere)
	passOver := func(img embedded.Image) bool {
		name := registry.DockerName(img)
		return img.Tag == "" || own(name) || (img.Host == install.AnyHost && slices.ContainsFunc(all, func(other embedded.Image) bool { return other.Name() == name }))
	}
	var work run.Steps
	for _, img := range slices.DeleteFunc(slices.Clone(p.Catalog.AtHand), passOver) {
		part, err := registry.ForArch(img, task.Member().Facts.Arch)
		if err != nil && !errors.Is(err, registry.ErrPlatform) {
			return nil, err
		} else if err == nil && present[registry.DockerName(img)] != part.ID() {
			work.Add("preload "+img.Name(), func(ctx context.Context) error { return part.Preload(ctx, task.Node(), task) })
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(p.Catalog.Elsewhere), func(img embedded.Image) bool {
		return passOver(img) || present[registry.DockerName(img)] != ""
	})
	return append(work, fromOtherDockers(ctx, task, lacking)...), nil
}

// fromOtherDockers copies the images that this run does not supply from nodes of the same architecture.
func fromOtherDockers(ctx context.Context, task *run.Task, lacking []embedded.Image) (work run.Steps) {
	for _, other := range task.State().Members() {
		if len(lacking) == 0 || other == task.Member() || other.Err != nil || !other.Started() || other.Facts.Arch != task.Member().Facts.Arch {
			continue
		}
		from := task.NodeOf(other)
		present, _ := registry.DockerImages(ctx, from) // the failure is logged, and the next node is asked
		lacking = slices.DeleteFunc(lacking, func(img embedded.Image) bool {
			name := registry.DockerName(img)
			if present[name] != "" {
				work.Add("copy "+name+" from "+other.Label(), func(ctx context.Context) error { return registry.CopyInDocker(ctx, from, task.Node(), name) })
			}
			return present[name] != ""
		})
	}
	if len(lacking) > 0 {
		task.Warn("no node of this architecture has " + registry.Names(lacking) + ": apply the cluster image that has it, or load it again")
	}
	return work
}

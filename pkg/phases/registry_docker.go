package phases

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// inDocker preloads the images that the node lacks, but for those that own is true of.
func (p provision) inDocker(ctx context.Context, task *run.Task, own func(name string) bool) (chores, error) {
	present, err := registry.DockerImages(ctx, task.Node())
	// Only Bootstrap, which a dry run leaves out, starts Docker.
	if err != nil && !task.Member().Bootstrapped.Load() && !task.Member().Facts.DockerImagesListed {
		return chores{{"preload the container images", func(context.Context) error { return err }}}, nil
	} else if err != nil {
		return nil, err
	}
	all := slices.Concat(p.catalog.AtHand, p.catalog.Elsewhere)
	passOver := func(img embedded.Image) bool {
		name := registry.DockerName(img)
		return img.Tag == "" || own(name) || (img.Host == install.AnyHost && slices.ContainsFunc(all, func(other embedded.Image) bool { return other.Name() == name }))
	}
	var work chores
	for _, img := range slices.DeleteFunc(slices.Clone(p.catalog.AtHand), passOver) {
		part, err := registry.ForArch(img, task.Member().Facts.Arch)
		if err != nil && !errors.Is(err, registry.ErrPlatform) {
			return nil, err
		} else if err == nil && present[registry.DockerName(img)] != part.ID() {
			work.add("preload "+img.Name(), func(ctx context.Context) error { return part.Preload(ctx, task.Node(), task) })
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(p.catalog.Elsewhere), func(img embedded.Image) bool {
		return passOver(img) || present[registry.DockerName(img)] != ""
	})
	return append(work, fromOtherDockers(ctx, task, lacking)...), nil
}

// fromOtherDockers copies the images that this run does not supply from nodes of the same architecture.
func fromOtherDockers(ctx context.Context, task *run.Task, lacking []embedded.Image) (work chores) {
	for _, other := range task.Cluster().Members {
		if len(lacking) == 0 || other == task.Member() || other.Err != nil || !other.Started() || other.Facts.Arch != task.Member().Facts.Arch {
			continue
		}
		from := task.Logged(other.Node, other.Label()+": ")
		present, _ := registry.DockerImages(ctx, from) // the failure is logged, and the next node is asked
		lacking = slices.DeleteFunc(lacking, func(img embedded.Image) bool {
			name := registry.DockerName(img)
			if present[name] != "" {
				work.add("copy "+name+" from "+other.Label(), func(ctx context.Context) error { return registry.CopyInDocker(ctx, from, task.Node(), name) })
			}
			return present[name] != ""
		})
	}
	if len(lacking) > 0 {
		task.Warn("no node of this architecture has " + imageNames(lacking) + ": apply the cluster image that has it, or load it again")
	}
	return work
}

// warnOfDockersLimits names the images that pods will not find in Docker.
func warnOfDockersLimits(task *run.Task, images []embedded.Image) {
	var untagged, hostless []embedded.Image
	for _, img := range images {
		if img.Tag == "" {
			untagged = append(untagged, img)
		} else if img.Host == install.AnyHost {
			hostless = append(hostless, img)
		}
	}
	if len(untagged) > 0 {
		task.Warn("Docker cannot be given an image by its digest, so nodes must pull " + imageNames(untagged) + ": name images by tags")
	}
	if len(hostless) > 0 {
		task.Warn("sealos kept no registry for " + imageNames(hostless) + ", so Docker has them as Docker Hub's: for others, use `slipway image build`")
	}
}

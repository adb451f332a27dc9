package phases

import (
	"context"
	"maps"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
)

// runQuestions is questions, for the run's base.
func runQuestions(ctx context.Context, task *run.Task) (facts.Questions, error) {
	from, err := task.Cluster().Bases.Any(ctx, task)
	if err != nil {
		return facts.Questions{}, err
	}
	return questions(task.Cluster(), from)
}

// questions is all that any phase asks about a node.
func questions(state *run.Cluster, from *base.Base) (facts.Questions, error) {
	spec, err := sharedSpec(state, from)
	for _, each := range state.Copies {
		spec.Extra = append(spec.Extra, each.File)
	}
	asked := install.Questions(spec)
	for _, patch := range state.Images.OfType(image.TypePatch) {
		asked.Contents = append(asked.Contents, app.PatchMark(patch.Name))
	}
	asked.Files = slices.Concat(asked.Files, manifests(state.Kubeadm), externalEtcdFiles(state),
		[]string{kubeletConf, bootstrapConf, install.RootKubeconfig, containerdSocket})
	asked.Contents = append(asked.Contents, run.CACertPath, revision.Path, kubeadmFile, staticpod.Etcd.Manifest())
	asked.Programs = slices.Concat(asked.Programs, requiredPrograms(), foreignPrograms(), []string{"ethtool"})
	asked.Disks = slices.Sorted(maps.Keys(spaceNeeded(state)))
	for _, member := range state.Members {
		asked.Sysctls = append(asked.Sysctls, slices.Collect(maps.Keys(member.Host.Sysctls))...)
	}
	slices.Sort(asked.Sysctls)
	asked.Sysctls = slices.Compact(asked.Sysctls)
	return asked, err
}

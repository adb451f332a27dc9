package phases

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func usesDocker(file *clusterfile.Clusterfile) bool {
	return file.Spec.ContainerRuntime.Type == clusterfile.RuntimeDocker
}

// checkRuntimes refuses a runtime whose programs the images lack, or that cannot honour its settings.
func checkRuntimes(state *run.Cluster, from *base.Base) error {
	spec := state.File.Spec
	var gpu clusterfile.GPU
	if hasGPUs(state.File) {
		gpu = clusterfile.GPUNvidia
	}
	problems := install.CheckRuntime(from, install.Runtime{ContainerRuntime: spec.ContainerRuntime, Registries: spec.Registries}, gpu)
	for i, group := range spec.Hosts {
		for _, name := range slices.Sorted(maps.Keys(group.KubeletExtraArgs)) {
			if err := kubeadm.CheckSocketFlag(name, group.KubeletExtraArgs[name], usesDocker(state.File)); err != nil {
				problems = append(problems, fmt.Errorf("hosts[%d].kubeletExtraArgs.%s: %w", i, name, err))
			}
		}
	}
	return errors.Join(problems...)
}

package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	// gpuLabel marks the nodes that have the runtime.
	gpuLabel = "slipway.io/gpu"
	// devicePluginLabel is the one that the chart of NVIDIA's device plugin looks for.
	devicePluginLabel = "nvidia.com/gpu.present"
	// gpuTaint is the usual way to keep other pods off GPU nodes.
	gpuTaint = "nvidia.com/gpu"
)

func hasGPUs(file *clusterfile.Clusterfile) bool {
	return slices.ContainsFunc(file.Hosts(), func(host clusterfile.Host) bool { return host.GPU == clusterfile.GPUNvidia })
}

// GPUs creates the RuntimeClass that takes a pod to a GPU node, and to NVIDIA's runtime there.
// Bootstrap has prepared those nodes.
func (builtin) GPUs() Phase {
	return withSteps(
		Phase{Name: "GPUs", Waits: []string{initName}, Nodes: func(t *Task) bool {
			return t.inner().Member() == t.inner().Cluster().Leader && hasGPUs(t.Clusterfile())
		}},
		step{name: "create the RuntimeClass " + install.NVIDIAHandler, left: ifServing(runtimeClassLeft), do: createRuntimeClass},
	)
}

func runtimeClassLeft(ctx context.Context, task *run.Task) (bool, error) {
	exists, err := task.Cluster().API.HasRuntimeClass(ctx, install.NVIDIAHandler)
	return !exists, err
}

func createRuntimeClass(ctx context.Context, task *run.Task) error {
	return task.Cluster().API.CreateRuntimeClass(ctx, install.NVIDIAHandler, nodev1.Scheduling{
		NodeSelector: map[string]string{gpuLabel: string(clusterfile.GPUNvidia)},
		Tolerations:  []corev1.Toleration{{Key: gpuTaint, Operator: corev1.TolerationOpExists}},
	})
}

// judgeGPU finds what would keep a GPU node from getting a driver that works.
func judgeGPU(member *run.Member, from *base.Base) []error {
	known, gpu := member.Facts, member.Facts.NVIDIA
	if member.Host.GPU != clusterfile.GPUNvidia || gpu.Works {
		return nil
	}
	if gpu.Silent {
		return []error{errors.New("nvidia-smi gives no answer in a minute: try again, or reboot the node")}
	}
	if !gpu.Device {
		return []error{errors.New("the node has no NVIDIA GPU: move it to a group without `gpu`")}
	}
	if _, found := from.File(install.NVIDIAInstaller); !found {
		return []error{fmt.Errorf("no NVIDIA driver works on the node, and the images have none: install one, or add %s to the patch image", install.NVIDIAInstaller)}
	}
	if known.SharedKernel {
		if !gpu.Loaded {
			return []error{errors.New("the node is a container, and its machine has no NVIDIA driver loaded: install one there")}
		}
		return nil
	}
	var problems []error
	for _, obstacle := range []struct {
		found bool
		text  string
	}{
		{gpu.Loaded, "an NVIDIA driver is loaded, but nvidia-smi fails: reboot the node, or repair or remove that driver"},
		{!gpu.Headers, "the NVIDIA driver cannot be built without the headers of kernel " + known.Kernel + ": install them"},
		{!gpu.Compiler, "the NVIDIA driver cannot be built without a C compiler and make: install gcc and make"},
		{gpu.Nouveau, "the nouveau driver holds the GPU: blacklist it and reboot"},
		{gpu.SecureBoot, "with Secure Boot the kernel refuses a driver that is built here: turn it off, or install your distribution's signed driver"},
	} {
		if obstacle.found {
			problems = append(problems, errors.New(obstacle.text))
		}
	}
	return problems
}

package builtin

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// gpuTaint is the usual way to keep other pods off GPU nodes.
const gpuTaint = "nvidia.com/gpu"

func runtimeClassLeft(ctx context.Context, task *run.Task) (bool, error) {
	exists, err := task.State().API.HasRuntimeClass(ctx, install.NVIDIAHandler)
	return !exists, err
}

// createRuntimeClass takes a pod to a GPU node, and to NVIDIA's runtime there.
func createRuntimeClass(ctx context.Context, task *run.Task) error {
	return task.State().API.CreateRuntimeClass(ctx, install.NVIDIAHandler, nodev1.Scheduling{
		NodeSelector: map[string]string{desired.GPULabel: string(clusterfile.GPUNvidia)},
		Tolerations:  []corev1.Toleration{{Key: gpuTaint, Operator: corev1.TolerationOpExists}},
	})
}

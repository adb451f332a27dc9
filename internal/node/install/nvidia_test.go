package install

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func gpuSpec(t *testing.T) Spec {
	t.Helper()
	_, spec := specs(t)
	spec.Base, spec.Host.GPU = patched(spec.Base, append(toolkitPayload(), NVIDIAInstaller)...), clusterfile.GPUNvidia
	return spec
}

func TestTheDriverIsInstalledOnlyWhereOneIsSurelyLacking(t *testing.T) {
	spec := gpuSpec(t)
	for _, test := range []struct {
		gpu   clusterfile.GPU
		found facts.NVIDIA
		want  bool
	}{
		{clusterfile.GPUNvidia, facts.NVIDIA{}, true},
		{clusterfile.GPUNvidia, facts.NVIDIA{Works: true}, false},
		{clusterfile.GPUNvidia, facts.NVIDIA{Silent: true}, false},
		{"", facts.NVIDIA{Device: true}, false},
	} {
		spec.Host.GPU = test.gpu
		node := newNode(t, spec)
		node.machine.NVIDIA = test.found
		if got := slices.Contains(node.install(spec), "run nvidia-driver"); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestTheToolkitComesAndGoesWithTheSetting(t *testing.T) {
	spec := gpuSpec(t)
	node := newNode(t, spec)
	node.put(programDir+"/nvidia-ctk", 0o755, []byte("theirs"))
	node.install(spec)
	if !strings.Contains(string(node.files[containerdPath].content), nvidiaRuntime) || string(node.files[nvidiaRuntime].content) != "nvidia/bin/nvidia-container-runtime" {
		t.Errorf("containerd has no runtime to call:\n%s", node.files[containerdPath].content)
	}

	spec.Host.GPU = ""
	if did := node.install(spec); !slices.Contains(did, "start "+ContainerdUnit) {
		t.Errorf("containerd keeps the runtime: %q", did)
	}
	left := strings.Join(node.inventory().Files, " ") + string(node.files[containerdPath].content)
	if strings.Contains(left, "nvidia") || string(node.files[programDir+"/nvidia-ctk"].content) != "theirs" {
		t.Errorf("left: %s", left)
	}
}

func TestAnArchitectureWithoutThePayloadIsRefused(t *testing.T) {
	_, spec := specs(t)
	spec.Host.GPU = clusterfile.GPUNvidia
	if _, err := NewPlan(spec, newNode(t, spec).gather()); err == nil || !strings.Contains(err.Error(), "on amd64, gpu: nvidia needs") {
		t.Errorf("got %v", err)
	}
}

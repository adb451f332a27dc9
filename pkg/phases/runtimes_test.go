package phases

import (
	"errors"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestCheckRefusesARuntimeThatCannotBeInstalled(t *testing.T) {
	const docker = "containerRuntime: {type: docker}, "
	endpoint := func(socket string) string {
		return "hosts: [{roles: [master], container: {}, kubeletExtraArgs: {container-runtime-endpoint: " + socket + "}}]"
	}
	w := newWorkshop(t)
	for spec, want := range map[string]string{
		docker + twoNodes: "needs docker/dockerd, docker/docker, docker/docker-proxy, docker/cri-dockerd, which the images lack",
		"hosts: [{roles: [master], container: {}, gpu: nvidia}]":                       "gpu: nvidia needs nvidia/bin/nvidia-container-runtime",
		endpoint("/run/containerd/containerd.sock"):                                    "",
		"containerRuntime: {type: docker, dataRoot: /var/lib/containerd}, " + twoNodes: "is for the containerd below Docker",
		endpoint("/run/cri-dockerd.sock"):                                              "make it unix:///run/containerd/containerd.sock",
		docker + endpoint("/run/containerd/containerd.sock"):                           "make it unix:///run/cri-dockerd.sock",
	} {
		_, err := w.check(spec, "")
		wantError(t, spec, err, want)
	}
}

func TestKubeletIsPointedAtCRIDockerd(t *testing.T) {
	state, _ := newWorkshop(t).check("containerRuntime: {type: docker}, "+twoNodes, "")
	if got := state.Kubeadm.Kubelet.ContainerRuntimeEndpoint; got != "unix:///run/cri-dockerd.sock" {
		t.Errorf("got %s", got)
	}
}

func TestADockerThatIsOffThePathIsRefused(t *testing.T) {
	state := newWorkshop(t).cluster(twoHosts, "")
	state.Leader.Facts.Files[install.DockerSocket] = facts.File{}
	wantError(t, "its socket", errors.Join(judgeOwner(state, state.Leader)...), "dockerd that Slipway did not install")
}

func TestPreflightOfAGPUNode(t *testing.T) {
	bare := &base.Base{Payload: &image.Payload{}}
	withDriver := &base.Base{Payload: &image.Payload{Files: []image.File{{Path: install.NVIDIAInstaller}}}}
	for _, test := range []struct {
		from   *base.Base
		change func(*facts.Facts)
		want   string
	}{
		{withDriver, func(*facts.Facts) {}, ""},
		{bare, func(*facts.Facts) {}, "add nvidia/driver.run"},
		{bare, func(f *facts.Facts) { f.NVIDIA = facts.NVIDIA{Works: true, SecureBoot: true} }, ""},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Device = false }, "no NVIDIA GPU"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Silent = true }, "no answer"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Loaded = true }, "reboot the node"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Headers = false }, "headers of kernel 6.1.0"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Compiler = false }, "gcc and make"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Nouveau = true }, "blacklist"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.SecureBoot = true }, "Secure Boot"},
		{withDriver, func(f *facts.Facts) { f.SharedKernel = true }, "is a container"},
		{withDriver, func(f *facts.Facts) { f.SharedKernel, f.NVIDIA = true, facts.NVIDIA{Device: true, Loaded: true} }, ""},
	} {
		known := &facts.Facts{Kernel: "6.1.0", NVIDIA: facts.NVIDIA{Device: true, Headers: true, Compiler: true}}
		test.change(known)
		member := &run.Member{Facts: known, Machine: &infradriver.Machine{Host: clusterfile.Host{GPU: clusterfile.GPUNvidia}}}
		wantError(t, "a GPU node", errors.Join(judgeGPU(member, test.from)...), test.want)
		member.Host.GPU = ""
		wantError(t, "another node", errors.Join(judgeGPU(member, test.from)...), "")
	}
}

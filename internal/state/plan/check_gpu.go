package plan

import (
	"errors"
	"fmt"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// checkGPU finds what would keep a GPU node from getting a driver that works.
func checkGPU(p *planner, node *Node) []error {
	known, gpu := node.Facts, node.Facts.NVIDIA
	if node.Host.GPU != clusterfile.GPUNvidia || gpu.Works {
		return nil
	}
	if gpu.Silent {
		return []error{errors.New("nvidia-smi gives no answer in a minute: try again, or reboot the node")}
	}
	if !gpu.Device {
		return []error{errors.New("the node has no NVIDIA GPU: move it to a group without `gpu`")}
	}
	if _, found := p.Base.File(install.NVIDIAInstaller); !found {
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

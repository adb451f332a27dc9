package install

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	// NVIDIAHandler is the name by which containerd and Docker know NVIDIA's runtime.
	NVIDIAHandler = "nvidia"
	// NVIDIAInstaller is the driver's place in the images.
	NVIDIAInstaller = nvidiaFolder + "/driver.run"

	// nvidiaFolder is in the images, and the others are on the node.
	nvidiaFolder  = "nvidia"
	nvidiaDir     = privateDir + "/nvidia"
	nvidiaRuntime = programDir + "/nvidia-container-runtime"

	// nvidiaCLI is the one program of the toolkit that needs its libraries.
	nvidiaCLI = "nvidia-container-cli"
	// nvidiaCDIHook is missing from older toolkits.
	nvidiaCDIHook = "nvidia-cdi-hook"
)

func toolkitPrograms() []string {
	return []string{"nvidia-container-runtime", "nvidia-container-runtime-hook", "nvidia-ctk", nvidiaCLI, nvidiaCDIHook}
}

// toolkitPayload lists the files of the images that GPU nodes cannot do without.
func toolkitPayload() []string {
	var files []string
	for _, name := range toolkitPrograms() {
		if name != nvidiaCDIHook {
			files = append(files, path.Join(nvidiaFolder, "bin", name))
		}
	}
	return append(files, nvidiaFolder+"/lib/libnvidia-container.so.1", nvidiaFolder+"/lib/libnvidia-container-go.so.1")
}

func isToolkitFile(file string) bool {
	return strings.HasPrefix(file, nvidiaDir+"/") || path.Dir(file) == programDir && slices.Contains(toolkitPrograms(), path.Base(file))
}

// toolkitFiles keep the libraries private, so the host's own list of them stays as it is.
func (s Spec) toolkitFiles() []wanted {
	if s.Host.GPU != clusterfile.GPUNvidia {
		return nil
	}
	files := []wanted{text(path.Join(programDir, nvidiaCLI), 0o755, asset(nvidiaCLI+".sh"))}
	for _, name := range toolkitPrograms() {
		folder := programDir
		if name == nvidiaCLI {
			folder = nvidiaDir
		}
		if file, found := s.Base.File(path.Join(nvidiaFolder, "bin", name)); found {
			files = append(files, fromImage(file, path.Join(folder, name), 0o755))
		}
	}
	for _, file := range s.Base.Under(nvidiaFolder + "/lib") {
		files = append(files, fromImage(file, path.Join(privateDir, file.Path), 0o644))
	}
	return files
}

// nvidiaDriver is NVIDIA's installer, and how to run it.
type nvidiaDriver struct {
	installer infradriver.File
	flags     []string
}

// missingDriver is nil unless the node surely lacks a driver that works, and the images have one.
func (s Spec) missingDriver(known *facts.Facts) *nvidiaDriver {
	file, found := s.Base.File(NVIDIAInstaller)
	if !found || s.Host.GPU != clusterfile.GPUNvidia || known.NVIDIA.Works || known.NVIDIA.Silent {
		return nil
	}
	driver := &nvidiaDriver{installer: infradriver.File{Size: file.Size, Open: file.Open}}
	// A node that shares its kernel leaves modules to the kernel's owner.
	if known.SharedKernel {
		driver.flags = []string{"--no-kernel-module"}
	}
	return driver
}

func (d *nvidiaDriver) install(ctx context.Context, node infradriver.Node, progress Progress) error {
	progress.Step("installing the NVIDIA driver")
	content, err := Metered("NVIDIA driver", []infradriver.File{d.installer}, progress)[0].Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	cmd := script("nvidia-driver", append([]string{"install"}, d.flags...)...)
	cmd.Stdin = content
	if err := node.Run(ctx, cmd); err != nil {
		return fmt.Errorf("install the NVIDIA driver: %w", err)
	}
	return nil
}

package install

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// CheckRuntime lists what keeps a runtime from being installed from a base and its patches, on a
// node with that kind of GPU.
func CheckRuntime(from *base.Base, runtime Runtime, gpu clusterfile.GPU) []error {
	var problems []error
	need := func(setting string, files []string) {
		files = slices.DeleteFunc(files, func(file string) bool {
			_, found := from.File(file)
			return found
		})
		if len(files) > 0 {
			problems = append(problems, fmt.Errorf("%s needs %s, which the images lack: add a patch image that has them to spec.image (see docs/runtimes.md)",
				setting, strings.Join(files, ", ")))
		}
	}
	if runtime.Docker() {
		need("containerRuntime.type: docker", dockerPayload())
		problems = slices.Concat(problems, dockerArgProblems(runtime, gpu), dockerRegistryProblems(runtime.Registries))
		if strings.HasPrefix(runtime.Root()+"/", DefaultDataRoot+"/") {
			problems = append(problems, fmt.Errorf("containerRuntime.dataRoot: %s is for the containerd below Docker: choose another folder", DefaultDataRoot))
		}
	}
	if gpu == clusterfile.GPUNvidia {
		need("gpu: nvidia", toolkitPayload())
	}
	return problems
}

// runtimeFiles are all but containerd's settings.
func (s Spec) runtimeFiles() ([]wanted, error) {
	// Check has seen the images of only one architecture.
	if problems := CheckRuntime(s.Base, s.Runtime, s.Host.GPU); len(problems) > 0 {
		return nil, fmt.Errorf("on %s, %w", s.Base.Arch, problems[0])
	}
	if s.Runtime.Docker() {
		return append(s.dockerFiles(), s.toolkitFiles()...), nil
	}
	registries, err := registryFiles(s.Runtime.Registries, s.Runtime.Mirror)
	return append(registries, s.toolkitFiles()...), err
}

// runtimePaths are those to ask about for Docker and the toolkit, on any node of the cluster.
func (s Spec) runtimePaths() []string {
	var paths []string
	for _, name := range toolkitPrograms() {
		paths = append(paths, path.Join(programDir, name))
	}
	if s.Runtime.Docker() {
		paths = append(paths, DockerSocket)
		for _, file := range s.dockerFiles() {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// units are those besides containerd's, in the order in which they start.
func (r Runtime) units() []string {
	if r.Docker() {
		return dockerUnits()
	}
	return nil
}

// trees are where the runtime leaves things outside its Root.
func (r Runtime) trees() []string {
	if r.Docker() {
		return []string{"/etc/docker/key.json", "/run/docker", "/run/docker.pid", DockerSocket, "/run/cri-dockerd.sock", criDockerdRoot}
	}
	return nil
}

func (r Runtime) store() imageStore {
	if r.Docker() {
		return dockerStore{}
	}
	return containerdStore{}
}

package install

import (
	"cmp"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	// DefaultDataRoot is where containerd keeps images and containers.
	DefaultDataRoot = "/var/lib/containerd"
)

// table is part of a TOML document. The user's settings may have any shape.
type table = map[string]any

// Runtime is the user's settings for the container runtime. The zero value is the default.
type Runtime struct {
	clusterfile.ContainerRuntime
	// Registries have their Password filled in, from wherever it was given.
	Registries []clusterfile.Registry
	Mirror     Mirror
}

// Docker reports whether Docker Engine runs the pods, on top of the base's containerd.
func (r Runtime) Docker() bool { return r.Type == clusterfile.RuntimeDocker }

// Root is the folder that holds images and containers.
func (r Runtime) Root() string {
	if r.Docker() {
		return cmp.Or(r.DataRoot, dockerDataRoot)
	}
	return cmp.Or(r.DataRoot, DefaultDataRoot)
}

func (r Runtime) containerdRoot() string {
	if r.Docker() {
		return DefaultDataRoot
	}
	return r.Root()
}

func (r Runtime) sandboxImage(from *base.Base) string {
	return cmp.Or(r.SandboxImage, from.Image(base.Pause).Ref)
}

// containerdConfig is readable only by root, since it may hold registry passwords.
func containerdConfig(from *base.Base, runtime Runtime, gpu clusterfile.GPU, known *facts.Facts) (wanted, error) {
	config := table{"version": 3, "root": runtime.containerdRoot()}
	if runtime.Docker() {
		// A second CRI socket would only mislead kubeadm and crictl.
		config["disabled_plugins"] = []string{"io.containerd.grpc.v1.cri"}
	} else {
		config["plugins"] = criPlugins(from, runtime, gpu, known)
	}
	var extra table
	if err := toml.Unmarshal([]byte(runtime.Config), &extra); err != nil {
		return wanted{}, fmt.Errorf("containerRuntime.config: %w", err)
	}
	mergeTables(config, extra)
	encoded, err := toml.Marshal(config)
	return text(containerdPath, 0o600, encoded, ContainerdUnit), err
}

func criPlugins(from *base.Base, runtime Runtime, gpu clusterfile.GPU, known *facts.Facts) table {
	registry := table{"config_path": registriesDir}
	for _, each := range runtime.Registries {
		if each.Username != "" {
			login := table{"auth": table{"username": each.Username, "password": each.Password}}
			// containerd looks a login up by the host that it talks to.
			host := each.Host
			if host == "docker.io" {
				host = "registry-1." + host
			}
			mergeTables(registry, table{"configs": table{host: login}})
		}
	}
	const shim = "io.containerd.runc.v2"
	handlers := table{"runc": table{"runtime_type": shim, "options": table{"SystemdCgroup": true}}}
	if gpu == clusterfile.GPUNvidia {
		handlers[NVIDIAHandler] = table{"runtime_type": shim, "options": table{"SystemdCgroup": true, "BinaryName": nvidiaRuntime}}
	}
	return table{
		"io.containerd.cri.v1.images": table{
			"snapshotter":   "overlayfs",
			"pinned_images": table{"sandbox": runtime.sandboxImage(from)},
			"registry":      registry,
		},
		// On a busy node, the usual two seconds would drop the enforcer of NetworkPolicy.
		"io.containerd.nri.v1.nri": table{"plugin_request_timeout": "15s", "plugin_registration_timeout": "30s"},
		"io.containerd.cri.v1.runtime": table{
			"restrict_oom_score_adj": !known.CanProtectFromOOM,
			"containerd":             table{"runtimes": handlers},
		},
	}
}

func mergeTables(into, from table) {
	for key, value := range from {
		lower, lowerIsTable := into[key].(table)
		if upper, upperIsTable := value.(table); lowerIsTable && upperIsTable {
			mergeTables(lower, upper)
		} else {
			into[key] = value
		}
	}
}

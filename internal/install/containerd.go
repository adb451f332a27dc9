package install

import (
	"cmp"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	// DefaultDataRoot is where containerd keeps images and containers.
	DefaultDataRoot = "/var/lib/containerd"
)

// table is part of a TOML document. The user's settings may have any shape.
type table = map[string]any

// Runtime is the user's settings for containerd. The zero value is the default.
type Runtime struct {
	clusterfile.ContainerRuntime
	// Registries have their Password filled in, from wherever it was given.
	Registries []clusterfile.Registry
	Mirror     Mirror
}

// containerdConfig is readable only by root, since it may hold registry passwords.
func containerdConfig(from *base.Base, runtime Runtime, known *facts.Facts) (wanted, error) {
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
	config := table{
		"version": 3,
		"root":    cmp.Or(runtime.DataRoot, DefaultDataRoot),
		"plugins": table{
			"io.containerd.cri.v1.images": table{
				"snapshotter":   "overlayfs",
				"pinned_images": table{"sandbox": cmp.Or(runtime.SandboxImage, from.Image(base.Pause).Ref)},
				"registry":      registry,
			},
			"io.containerd.cri.v1.runtime": table{
				"restrict_oom_score_adj": !known.CanProtectFromOOM,
				"containerd": table{"runtimes": table{"runc": table{
					"runtime_type": "io.containerd.runc.v2",
					"options":      table{"SystemdCgroup": true},
				}}},
			},
		},
	}
	var extra table
	if err := toml.Unmarshal([]byte(runtime.Config), &extra); err != nil {
		return wanted{}, fmt.Errorf("containerRuntime.config: %w", err)
	}
	mergeTables(config, extra)
	encoded, err := toml.Marshal(config)
	return text(containerdPath, 0o600, encoded, ContainerdUnit), err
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

package install

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	// DefaultDataRoot is where containerd keeps images and containers.
	DefaultDataRoot = "/var/lib/containerd"

	registriesDir = "/etc/containerd/certs.d"
)

// table is part of a TOML document. The user's settings may have any shape.
type table = map[string]any

// Runtime is the user's settings for containerd. The zero value is the default.
type Runtime struct {
	clusterfile.ContainerRuntime
	// Registries have their Password filled in, from wherever it was given.
	Registries []clusterfile.Registry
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

// hostSettings is one server in a hosts.toml.
type hostSettings struct {
	Server       string   `toml:"server,omitempty"`
	Capabilities []string `toml:"capabilities,omitempty"`
	CA           string   `toml:"ca,omitempty"`
	SkipVerify   bool     `toml:"skip_verify,omitempty"`
	OverridePath bool     `toml:"override_path,omitempty"`
}

func registryPaths(host string) (settings, ca string) {
	return path.Join(registriesDir, host, "hosts.toml"), path.Join(registriesDir, host, "slipway-ca.pem")
}

// registryFiles need no restart: containerd reads them at each pull.
func registryFiles(registries []clusterfile.Registry) ([]wanted, error) {
	trust := func(host string) hostSettings {
		for _, registry := range registries {
			if registry.Host == host && registry.CA != "" {
				_, ca := registryPaths(host)
				return hostSettings{CA: ca, SkipVerify: registry.SkipVerify}
			} else if registry.Host == host {
				return hostSettings{SkipVerify: registry.SkipVerify}
			}
		}
		return hostSettings{}
	}
	var files []wanted
	for _, registry := range registries {
		settingsPath, caPath := registryPaths(registry.Host)
		own := trust(registry.Host)
		if registry.PlainHTTP {
			own.Server = "http://" + registry.Host
		}
		content, err := toml.Marshal(own)
		if err != nil {
			return nil, err
		}
		// Written one by one, because mirrors are tried in the order of the file.
		for _, mirror := range registry.Mirrors {
			_, location, _ := strings.Cut(mirror, "://")
			host, prefix, _ := strings.Cut(location, "/")
			settings := trust(host)
			settings.Capabilities, settings.OverridePath = []string{"pull", "resolve"}, strings.HasPrefix(prefix, "v2/")
			encoded, err := toml.Marshal(settings)
			if err != nil {
				return nil, err
			}
			content = append(fmt.Appendf(content, "\n[host.%q]\n", mirror), encoded...)
		}
		files = append(files, text(settingsPath, 0o644, content))
		if registry.CA != "" {
			files = append(files, text(caPath, 0o644, []byte(registry.CA)))
		}
	}
	return files, nil
}

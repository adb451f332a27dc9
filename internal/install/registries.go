package install

import (
	"fmt"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/slipway/slipway/pkg/clusterfile"
)

const registriesDir = "/etc/containerd/certs.d"

// Mirror says where containerd finds the cluster's own images. The zero value is nowhere.
type Mirror struct{}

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
func registryFiles(registries []clusterfile.Registry, _ Mirror) ([]wanted, error) {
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

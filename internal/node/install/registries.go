package install

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const registriesDir = "/etc/containerd/certs.d"

// hostSettings is one server in a hosts.toml.
type hostSettings struct {
	Server       string   `toml:"server,omitempty"`
	Capabilities []string `toml:"capabilities,omitempty"`
	CA           string   `toml:"ca,omitempty"`
	Client       string   `toml:"client,omitempty"`
	SkipVerify   bool     `toml:"skip_verify,omitempty"`
	OverridePath bool     `toml:"override_path,omitempty"`
	DialTimeout  string   `toml:"dial_timeout,omitempty"`
}

// endpoint is a server that is asked before the registry itself.
type endpoint struct {
	url      string
	settings hostSettings
}

func pullOnly() []string { return []string{"pull", "resolve"} }

func registryPaths(host string) (settings, ca string) {
	folder := path.Join(registriesDir, cmp.Or(host, "_default"))
	return folder + "/hosts.toml", folder + "/slipway-ca.pem"
}

func settingsOf(registries []clusterfile.Registry, host string) clusterfile.Registry {
	if i := slices.IndexFunc(registries, func(r clusterfile.Registry) bool { return r.Host == host }); i >= 0 {
		return registries[i]
	}
	return clusterfile.Registry{Host: host}
}

func trustOf(registry clusterfile.Registry) hostSettings {
	settings := hostSettings{SkipVerify: registry.SkipVerify}
	if registry.CA != "" {
		_, settings.CA = registryPaths(registry.Host)
	}
	return settings
}

func userMirror(url string, registries []clusterfile.Registry) endpoint {
	_, location, _ := strings.Cut(url, "://")
	host, prefix, _ := strings.Cut(location, "/")
	settings := trustOf(settingsOf(registries, host))
	settings.Capabilities, settings.OverridePath = pullOnly(), strings.HasPrefix(prefix, "v2/")
	return endpoint{url, settings}
}

// registryFiles need no restart: containerd reads them at each pull.
func registryFiles(registries []clusterfile.Registry, mirror Mirror) ([]wanted, error) {
	hosts := slices.Clone(mirror.Hosts)
	for _, registry := range registries {
		hosts = append(hosts, registry.Host)
	}
	slices.Sort(hosts)
	var files []wanted
	for _, host := range slices.Compact(hosts) {
		registry, first := settingsOf(registries, host), mirror.endpoints(host, registries)
		for _, url := range registry.Mirrors {
			// containerd ignores a whole file that has one table twice.
			if !slices.ContainsFunc(first, func(e endpoint) bool { return e.url == url }) {
				first = append(first, userMirror(url, registries))
			}
		}
		content, err := hostsFile(registry, first)
		if err != nil {
			return nil, err
		}
		settingsPath, caPath := registryPaths(host)
		if registry.CA != "" {
			files = append(files, text(caPath, 0o644, []byte(registry.CA)))
		}
		files = append(files, text(settingsPath, 0o644, content))
	}
	return files, nil
}

func hostsFile(registry clusterfile.Registry, first []endpoint) ([]byte, error) {
	own := trustOf(registry)
	if registry.PlainHTTP {
		own.Server = "http://" + registry.Host
	}
	content, err := toml.Marshal(own)
	if err != nil {
		return nil, err
	}
	// Written one by one, because mirrors are tried in the order of the file.
	for _, each := range first {
		encoded, err := toml.Marshal(each.settings)
		if err != nil {
			return nil, err
		}
		content = append(fmt.Appendf(content, "\n[host.%q]\n", each.url), encoded...)
	}
	return content, nil
}

// MirrorFiles are the files by which a Plan would lead containerd to the mirror.
func MirrorFiles(registries []clusterfile.Registry, mirror Mirror) ([]infradriver.File, error) {
	all, err := registryFiles(registries, mirror)
	files := make([]infradriver.File, len(all))
	for i, file := range all {
		files[i] = file.File
	}
	return files, err
}

package install

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	dockerHub      = "docker.io"
	dockerCertsDir = "/etc/docker/certs.d"
	dockerCAName   = "slipway-ca.crt"
)

// dockerRegistryProblems are the settings that containerd honours and Docker cannot.
func dockerRegistryProblems(registries []clusterfile.Registry) []error {
	var problems []error
	refuse := func(host, why string) {
		problems = append(problems, fmt.Errorf("registries: %s: %s, or use containerd", host, why))
	}
	for _, registry := range registries {
		if registry.Host != dockerHub {
			if len(registry.Mirrors) > 0 {
				refuse(registry.Host, "Docker has mirrors only for "+dockerHub+": remove them")
			}
			continue
		}
		if registry.PlainHTTP || registry.SkipVerify || registry.CA != "" {
			refuse(registry.Host, "Docker takes no plainHTTP, skipVerify or ca for it: set them on an entry for its mirror")
		}
		for _, mirror := range registry.Mirrors {
			address, err := url.Parse(mirror)
			if err != nil || strings.Trim(address.Path, "/") != "" {
				refuse(registry.Host, "Docker takes no path in the mirror "+mirror+": remove the path")
			} else if slices.ContainsFunc(registries, func(r clusterfile.Registry) bool { return r.Host == address.Host && r.Username != "" }) {
				refuse(address.Host, "Docker does not log in to a mirror: remove the login or the mirror")
			}
		}
	}
	return problems
}

// dockerCAs need no restart: Docker reads them at each pull.
func dockerCAs(registries []clusterfile.Registry) []wanted {
	var files []wanted
	for _, registry := range registries {
		if registry.CA != "" {
			files = append(files, text(path.Join(dockerCertsDir, registry.Host, dockerCAName), 0o644, []byte(registry.CA)))
		}
	}
	return files
}

func isDockerCA(file string) bool {
	return path.Base(file) == dockerCAName && path.Dir(path.Dir(file)) == dockerCertsDir
}

// dockerLogins go to kubelet's folder, since dockerd keeps none: kubelet sends one with each pull.
func (s Spec) dockerLogins() []wanted {
	type login struct {
		Auth string `json:"auth"`
	}
	logins := map[string]login{}
	for _, registry := range s.Runtime.Registries {
		host := registry.Host
		if host == dockerHub {
			host = "index." + host
		}
		if registry.Username != "" {
			logins[host] = login{base64.StdEncoding.EncodeToString([]byte(registry.Username + ":" + registry.Password))}
		}
	}
	content := mustJSON(struct {
		Auths map[string]login `json:"auths"`
	}{logins})

	folders := []string{path.Dir(KubeletConfig), s.Kubeadm.KubeletRootDir(true), s.Kubeadm.KubeletRootDir(false)}
	slices.Sort(folders)
	var files []wanted
	for _, folder := range slices.Compact(folders) {
		files = append(files, text(path.Join(folder, "config.json"), 0o600, content, KubeletUnit))
	}
	return files
}

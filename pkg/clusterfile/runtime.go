package clusterfile

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
)

func runtimeNames() []string { return []string{string(RuntimeContainerd), string(RuntimeDocker)} }

func gpuNames() []string { return []string{string(GPUNvidia)} }

func (c *ContainerRuntime) defaultDataRoot() string {
	if c.Type == RuntimeDocker {
		return "/var/lib/docker"
	}
	return "/var/lib/containerd"
}

// validate also cleans DataRoot.
func (c *ContainerRuntime) validate(r *report) {
	const parent = "spec.containerRuntime"
	c.DataRoot = path.Clean(c.DataRoot)
	if !path.IsAbs(c.DataRoot) || hasControl(c.DataRoot) {
		r.add(parent+".dataRoot", "%s must be an absolute path on the nodes", quote(c.DataRoot))
	} else if isSystemFolder(c.DataRoot) && c.DataRoot != c.defaultDataRoot() {
		r.add(parent+".dataRoot", "%s belongs to the system; the runtime needs a folder of its own, such as /data/containerd", quote(c.DataRoot))
	}
	if c.SandboxImage != "" {
		validateImage(c.SandboxImage, parent+".sandboxImage", r)
	}
	validateChoice(c.Type, "runtime", runtimeNames(), parent+".type", r)
	if c.Type == RuntimeDocker && c.Config != "" {
		r.add(parent+".config", "is for containerd; with type: docker, use dockerArgs")
	}
	if c.Type == RuntimeContainerd && len(c.DockerArgs) > 0 {
		r.add(parent+".dockerArgs", "is for Docker; remove it, or set type: docker")
	}
	for i, arg := range c.DockerArgs {
		if arg == "" || hasControl(arg) || i == 0 && !strings.HasPrefix(arg, "-") {
			r.add(item(parent+".dockerArgs", i), "must be one argument for dockerd, such as --log-level=warn")
		}
	}
	validateRuntimeConfig(c.Config, parent+".config", r)
}

// isSystemFolder reports whether reset, which empties the data root, would harm the host.
func isSystemFolder(dir string) bool {
	within := func(tree string) bool { return strings.HasPrefix(dir+"/", tree+"/") }
	return slices.Contains(strings.Fields(`/ /home /media /mnt /opt /root /srv /tmp /usr /usr/lib /usr/lib64 /usr/libexec
		/usr/local /usr/local/lib /usr/local/share /usr/share /usr/src /var /var/cache /var/lib /var/lib/docker
		/var/local /var/log /var/opt /var/spool /var/tmp`), dir) ||
		path.Dir(dir) == "/home" ||
		slices.ContainsFunc(strings.Fields(`/bin /boot /dev /etc /lib /lib64 /proc /run /sbin /sys /usr/bin /usr/sbin
		/usr/local/bin /usr/local/sbin /var/run /var/lib/etcd /var/lib/kubelet`), within)
}

func validateRuntimeConfig(text, path string, r *report) {
	var settings map[string]any
	err := toml.Unmarshal([]byte(text), &settings)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		r.add(path, "is not TOML: on its line %d, %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	} else if err != nil {
		r.add(path, "is not TOML: %s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	if _, ok := settings["root"]; ok {
		r.add(path, "must not set root; use spec.containerRuntime.dataRoot")
	}
	if holdsLogin(settings) {
		r.add(path, "must not hold a registry login, which would stay in the cluster's record; use spec.registries")
	}
}

func holdsLogin(table map[string]any) bool {
	for key, value := range table {
		if inner, ok := value.(map[string]any); ok && (key == "auth" || key == "auths" || holdsLogin(inner)) {
			return true
		}
	}
	return false
}

func validateRegistries(registries []Registry, r *report) {
	seen := map[string]string{}
	for i := range registries {
		registry, path := &registries[i], item("spec.registries", i)
		registry.validate(path, r)
		if first := claim(seen, registry.Host, path); first != "" {
			r.add(path+".host", "%s is listed twice%s", registry.Host, r.seeAlso(first))
		}
	}
}

// validate also gives Host one spelling.
func (g *Registry) validate(path string, r *report) {
	host, port, ok := parseHostPort(g.Host)
	if !ok {
		r.add(path+".host", "must be a name or name:port, with no scheme, login or path")
	} else {
		g.Host = strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(int(port))), ":0")
	}
	if ok && g.IP.IsValid() {
		refuseAPIName(host, path+".ip", r)
		if !isDNSName(host) {
			r.add(path+".ip", "is for a host that is a name; remove it")
		}
	}
	if g.CA != "" && !isCertificates(g.CA) {
		r.add(path+".ca", "must be PEM text with certificates and no key, not a path; write ca: | and the lines below it")
	}
	for i, mirror := range g.Mirrors {
		validateURL(mirror, item(path+".mirrors", i), "which would stay in the cluster's record", r)
	}
	g.login().validate(path, r)
	// A username alone is fine: that is how the record of a cluster has it.
	if g.Username == "" && g.login().given() {
		r.add(path+".username", "is required with a password")
	} else if strings.ContainsFunc(g.Username, func(c rune) bool { return c == ':' || unicode.IsControl(c) }) {
		r.add(path+".username", "must not have a colon or a control character")
	}
}

func isCertificates(text string) bool {
	count := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return false
		}
		count++
	}
	// Decode passes over a damaged block.
	return count > 0 && count == strings.Count(text, "-----BEGIN")
}

package base

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/slipway/slipway/internal/image/download"
)

// Mirrors replaces upstream's addresses. An empty field comes from the environment, else is upstream's.
type Mirrors struct {
	// These are folders of release files.
	Kubernetes, Containerd, Runc, CNI, Helm, Distribution string
	// Debian is an archive of packages. It has no upstream: without it, the base lacks keepalived.
	Debian string
	// These are registries, with a path in front of the images' names if need be.
	KubernetesRegistry, DockerHub string
}

// MirrorSetting is one field of Mirrors, as users know it.
type MirrorSetting struct {
	Flag, Upstream string
	Value          *string
	registry       bool
}

// Settings lists the fields of m.
func (m *Mirrors) Settings() []MirrorSetting {
	return []MirrorSetting{
		{"mirror-kubernetes", "https://dl.k8s.io/release", &m.Kubernetes, false},
		{"mirror-containerd", "https://github.com/containerd/containerd/releases/download", &m.Containerd, false},
		{"mirror-runc", "https://github.com/opencontainers/runc/releases/download", &m.Runc, false},
		{"mirror-cni", "https://github.com/containernetworking/plugins/releases/download", &m.CNI, false},
		{"mirror-helm", "https://get.helm.sh", &m.Helm, false},
		{"mirror-distribution", "https://github.com/distribution/distribution/releases/download", &m.Distribution, false},
		{"mirror-debian", "", &m.Debian, false},
		{"mirror-kubernetes-registry", upstreamRepository, &m.KubernetesRegistry, true},
		{"mirror-docker-hub", dockerHub, &m.DockerHub, true},
	}
}

// Variable is the environment variable that applies where the field is empty.
func (s MirrorSetting) Variable() string {
	return "SLIPWAY_" + strings.ToUpper(strings.ReplaceAll(s.Flag, "-", "_"))
}

// source is upstream or its mirror.
type source struct {
	*download.Client
	url *url.URL
	// variable is the setting that the user can change.
	variable string
	mirrored bool
}

type sources struct {
	kubernetes, containerd, runc, cni, helm, distribution source
	debian                                                source
	kubernetesRegistry, dockerHub                         source
}

func (m *Mirrors) sources(transport http.RoundTripper) (*sources, error) {
	var s sources
	byField := map[*string]*source{
		&m.Kubernetes: &s.kubernetes, &m.Containerd: &s.containerd, &m.Runc: &s.runc, &m.CNI: &s.cni,
		&m.Helm: &s.helm, &m.Distribution: &s.distribution, &m.Debian: &s.debian,
		&m.KubernetesRegistry: &s.kubernetesRegistry, &m.DockerHub: &s.dockerHub,
	}
	var problems error
	for _, setting := range m.Settings() {
		var err error
		if *byField[setting.Value], err = setting.source(transport); err != nil {
			problems = errors.Join(problems, fmt.Errorf("--%s or %s: %w", setting.Flag, setting.Variable(), err))
		}
	}
	return &s, problems
}

// source keeps the address out of its errors, since it may hold a password.
func (s MirrorSetting) source(transport http.RoundTripper) (source, error) {
	mirror := strings.TrimSpace(cmp.Or(*s.Value, os.Getenv(s.Variable())))
	text := cmp.Or(mirror, s.Upstream)
	if text == "" {
		return source{}, nil
	} else if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" || strings.ContainsAny(text, "?# \t"):
		return source{}, errors.New("write one address, like https://mirror.example/folder")
	case s.registry && address.User != nil:
		return source{}, fmt.Errorf("take the login out of the address, and run `docker login %s`", address.Host)
	}
	client := &download.Client{Transport: transport, CheckPlainHTTP: func(host string) error {
		if address.Scheme == "http" {
			return nil
		}
		return fmt.Errorf("plain HTTP to %s is allowed only for a mirror that is written with http://", host)
	}}
	return source{Client: client, url: address, variable: s.Variable(), mirrored: mirror != ""}, nil
}

// reference never parses a whole name, in which a host without a dot would mean Docker Hub.
func (s source) reference(repository, tag string) (name.Reference, error) {
	var options []name.Option
	if s.url.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(s.url.Host, options...)
	return registry.Repo(path.Join(strings.Trim(s.url.Path, "/"), repository)).Tag(tag), err
}

func (s source) withCure(err error) error {
	switch {
	case s.mirrored:
		return fmt.Errorf("%w\ncheck the version, and the mirror that %s or its flag names", err, s.variable)
	case errors.Is(err, download.ErrNotFound):
		return fmt.Errorf("%w\ncheck that this version has been released", err)
	}
	return fmt.Errorf("%w\ncheck the network and the proxy variables, or set %s to a mirror", err, s.variable)
}

package addonimage

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/build"
	"github.com/slipway/slipway/internal/image/download"
	"github.com/slipway/slipway/internal/image/remote"
)

const (
	gitHub        = "https://github.com"
	sourcesMirror = "SLIPWAY_MIRROR_GITHUB"
	largestModule = 100 << 20
)

// registryMirrors has the variable that replaces each of upstream's registries.
var registryMirrors = map[string]string{
	"docker.io": "SLIPWAY_MIRROR_DOCKER_HUB", "quay.io": "SLIPWAY_MIRROR_QUAY", "registry.k8s.io": "SLIPWAY_MIRROR_KUBERNETES_REGISTRY",
}

// FromUpstream makes an add-on's pinned image. It is for both architectures, since the nodes' are not known yet.
func FromUpstream(ctx context.Context, store *image.Store, a addon.Addon, registries *remote.Client, opts Options) (image.Summary, error) {
	summary, err := assemble(ctx, store, a, upstream{registries}, opts)
	if err != nil && ctx.Err() == nil {
		host, _, _ := strings.Cut(a.Programs[0].Repository, "/")
		err = fmt.Errorf("%w\ncheck the network and the proxy variables, or set %s and %s to mirrors", err, sourcesMirror, registryMirrors[host])
	}
	return summary, err
}

type upstream struct{ registries *remote.Client }

func (u upstream) programs(a addon.Addon, order *build.Options) error {
	order.Name, order.Architectures, order.Registries, order.Pins = a.Pinned(), []string{"amd64", "arm64"}, u.registries, map[string]string{}
	for _, program := range a.Programs {
		// The manifests go by the tag, since Docker cannot be given an image by its digest.
		name := program.Repository + ":" + program.Version
		order.Args[argumentFor(program)], order.Pins[name] = name, program.Digest
		host, _, _ := strings.Cut(name, "/")
		switch mirror, err := mirrorIn(registryMirrors[host], ""); {
		case err != nil:
			return err
		case mirror != nil && mirror.User != nil:
			return fmt.Errorf("%s: take the login out of the address, and run `docker login %s`", registryMirrors[host], mirror.Host)
		case mirror != nil:
			mirror.Path = "/v2" + mirror.Path
			order.Registries = order.Registries.Through(host, mirror.String())
		}
	}
	return nil
}

func (u upstream) module(ctx context.Context, source addon.Source) ([]byte, error) {
	site, err := mirrorIn(sourcesMirror, gitHub)
	if err != nil {
		return nil, err
	}
	transport := download.NewTransport()
	defer transport.CloseIdleConnections()
	// The content is pinned, so it may come over plain HTTP.
	client := &download.Client{Transport: transport, CheckPlainHTTP: func(string) error { return nil }}
	return client.Read(ctx, site.JoinPath(source.Repository, "archive/refs/tags", source.Version+".zip"), largestModule)
}

// mirrorIn returns nil if there is no address. It keeps one out of its error, since it may hold a password.
func mirrorIn(variable, otherwise string) (*url.URL, error) {
	text := cmp.Or(strings.TrimSpace(os.Getenv(variable)), otherwise)
	if text == "" {
		return nil, nil
	} else if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || (address.Scheme != "https" && address.Scheme != "http") || strings.ContainsAny(text, "?# \t") {
		return nil, fmt.Errorf("%s: write one address, like https://mirror.example/folder", variable)
	}
	return address, nil
}

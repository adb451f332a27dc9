package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	ggcrremote "github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway/slipway/internal/image/download"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// source is a place that may have an image: its registry, or a mirror of that.
type source struct {
	ref        name.Reference
	downloader *download.Client
}

// Through returns a client that reads a registry's images only from a mirror.
func (c *Client) Through(host, mirror string) *Client {
	result := *c
	result.registries, result.mirrorsOnly = append([]clusterfile.Registry{{Host: host, Mirrors: []string{mirror}}}, c.registries...), true
	return &result
}

// sources lists the mirrors in order, and then the registry itself.
func (c *Client) sources(ref name.Reference) ([]source, error) {
	var sources []source
	for _, mirror := range c.settings(ref.Context().RegistryStr()).Mirrors {
		found, err := c.mirror(mirror, ref)
		if err != nil {
			return nil, fmt.Errorf("mirror %s: %w", mirror, err)
		}
		sources = append(sources, found)
	}
	if c.mirrorsOnly && len(sources) > 0 {
		return sources, nil
	}
	return append(sources, source{ref: ref, downloader: c.downloader()}), nil
}

// mirror reads an address as the nodes' containerd does: a path goes before /v2, unless it starts with that.
func (c *Client) mirror(address string, ref name.Reference) (source, error) {
	u, err := url.Parse(address)
	if err != nil {
		return source{}, err
	}
	downloader := c.downloader()
	var options []name.Option
	if u.Scheme == "http" {
		options = append(options, name.Insecure)
		downloader.CheckPlainHTTP = func(host string) error {
			if sameHost(host, u.Host) {
				return nil
			}
			return c.checkPlainHTTP(host)
		}
	}
	registry, err := name.NewRegistry(u.Host, options...)
	if err != nil {
		return source{}, errors.New("it names no host")
	}
	prefix := strings.TrimSuffix(path.Clean("/"+u.Path), "/")
	project, belowAPI := strings.CutPrefix(prefix+"/", "/v2/")
	if !belowAPI {
		project = ""
		downloader.Transport = prefixed{host: u.Host, prefix: strings.TrimSuffix(prefix, "/v2"), next: c.transport}
	}
	repository := registry.Repo(project, ref.Context().RepositoryStr())
	if _, pinned := ref.(name.Digest); pinned {
		return source{ref: repository.Digest(ref.Identifier()), downloader: downloader}, nil
	}
	return source{ref: repository.Tag(ref.Identifier()), downloader: downloader}, nil
}

// prefixed reaches a registry whose API is not at the root of its host.
type prefixed struct {
	host, prefix string
	next         http.RoundTripper
}

func (p prefixed) RoundTrip(request *http.Request) (*http.Response, error) {
	if sameHost(request.URL.Host, p.host) && strings.HasPrefix(request.URL.Path, "/v2/") {
		request = request.Clone(request.Context())
		request.URL.Path = p.prefix + request.URL.Path
	}
	return p.next.RoundTrip(request)
}

// open logs in to a source and fetches what its reference names.
func (c *Client) open(ctx context.Context, from source) (*download.Repository, *ggcrremote.Descriptor, error) {
	repository, err := from.downloader.Repository(ctx, from.ref.Context(), c.logins())
	if err != nil {
		return nil, nil, err
	}
	root, err := repository.Manifest(ctx, from.ref)
	return repository, root, err
}

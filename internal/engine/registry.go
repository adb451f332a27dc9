package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// registryTransport is the library's, which honours the proxy variables, with an end to waiting for an answer.
func registryTransport() http.RoundTripper {
	standard, ok := remote.DefaultTransport.(*http.Transport)
	if !ok {
		return remote.DefaultTransport
	}
	own := standard.Clone()
	own.ResponseHeaderTimeout = 2 * time.Minute
	return own
}

// findImage reads the manifest of the image for the engine's platform. Its layers are fetched later, under ctx.
func (e *Engine) findImage(ctx context.Context, image imageName, opts ImageOptions) (v1.Image, error) {
	ref, err := name.ParseReference(image.String())
	if err != nil {
		return nil, err
	}
	registry := ref.Context().RegistryStr()
	policy := httpPolicy{next: e.registries, listed: opts.PlainHTTP, local: isLoopback(registry)}
	if policy.allows(registry) {
		if ref, err = name.ParseReference(image.String(), name.Insecure); err != nil {
			return nil, err
		}
	}
	found, err := remote.Image(ref,
		remote.WithContext(ctx),
		remote.WithTransport(policy),
		remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: e.Arch()}),
		remote.WithJobs(opts.parallel()),
	)
	if err == nil {
		return found, nil
	}

	answer, answered := errors.AsType[*transport.Error](err)
	switch {
	case answered && answer.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("%s has no such image; check the name and the tag", registry)
	case answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return nil, fmt.Errorf("access denied; check the name, or run `docker login %s`: %w", registry, answer)
	case errors.Is(err, http.ErrSchemeMismatch) && !policy.allows(registry):
		return nil, &plainHTTPError{registry}
	default:
		return nil, err
	}
}

type plainHTTPError struct{ host string }

func (e *plainHTTPError) Error() string {
	return fmt.Sprintf("plain HTTP to %s is not allowed; if you trust the network in between, list %q under plainHTTP in the Clusterfile", e.host, e.host)
}

// httpPolicy refuses unencrypted requests that the user has not allowed. Left to
// itself, the library would fall back to them for any private address.
type httpPolicy struct {
	next   http.RoundTripper
	listed []string
	// local is set for a registry on this machine; no other may send us to its ports.
	local bool
}

func (p httpPolicy) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !p.allows(request.URL.Host) {
		return nil, &plainHTTPError{request.URL.Host}
	}
	return p.next.RoundTrip(request)
}

func (p httpPolicy) allows(host string) bool {
	return p.local && isLoopback(host) || slices.ContainsFunc(p.listed, func(listed string) bool {
		return strings.EqualFold(strings.TrimSuffix(listed, ":80"), strings.TrimSuffix(host, ":80"))
	})
}

// isLoopback takes a host, with or without a port.
func isLoopback(host string) bool {
	host = (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

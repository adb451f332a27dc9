package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/slipway/slipway/internal/image/download"
)

// findImage reads the manifest of the image for the engine's platform.
func (e *Engine) findImage(ctx context.Context, image imageName, opts ImageOptions) (*download.Image, error) {
	ref, err := name.ParseReference(image.String())
	if err != nil {
		return nil, err
	}
	registry := ref.Context().RegistryStr()
	policy := httpPolicy{listed: opts.PlainHTTP, local: download.IsLoopback(registry)}
	if policy.check(registry) == nil {
		if ref, err = name.ParseReference(image.String(), name.Insecure); err != nil {
			return nil, err
		}
	}
	client := &download.Client{Transport: e.registries, CheckPlainHTTP: policy.check}
	return client.Image(ctx, ref, e.Arch())
}

type plainHTTPError struct{ host string }

func (e *plainHTTPError) Error() string {
	return fmt.Sprintf("plain HTTP to %s is not allowed; if you trust the network in between, list %q under plainHTTP in the Clusterfile", e.host, e.host)
}

// httpPolicy says where the user allows unencrypted requests.
type httpPolicy struct {
	listed []string
	// local is set for a registry on this machine; no other may send us to its ports.
	local bool
}

func (p httpPolicy) check(host string) error {
	isHost := func(listed string) bool {
		return strings.EqualFold(strings.TrimSuffix(listed, ":80"), strings.TrimSuffix(host, ":80"))
	}
	if p.local && download.IsLoopback(host) || slices.ContainsFunc(p.listed, isHost) {
		return nil
	}
	return &plainHTTPError{host}
}

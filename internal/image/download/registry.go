package download

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const maxRedirects = 10

// Image is a container image for one platform, with its layers still on the registry.
type Image struct {
	MediaType              types.MediaType
	Manifest               *v1.Manifest
	RawManifest, RawConfig []byte
	// Layers matches Manifest.Layers.
	Layers []File
}

type noImageError struct{ registry string }

func (e noImageError) Error() string {
	return e.registry + " has no such image; check the name and the tag"
}

func (noImageError) Unwrap() error { return ErrNotFound }

// Image finds the image for Linux on arch, with the logins of `docker login`.
func (c *Client) Image(ctx context.Context, ref name.Reference, arch string) (*Image, error) {
	image, err := retry(ctx, c, func() (*Image, error) { return c.image(ctx, ref, arch) })
	registry := ref.Context().RegistryStr()
	switch status := StatusOf(err); {
	case status == http.StatusNotFound:
		return nil, noImageError{registry}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		if fault := (DockerLogins{}).Fault(ref.Context()); fault != nil {
			return nil, fmt.Errorf("%s denies access, and %w", registry, fault)
		}
		return nil, fmt.Errorf("access denied; check the name, or run `docker login %s`: %w", registry, err)
	case errors.Is(err, http.ErrSchemeMismatch) && c.CheckPlainHTTP(registry) != nil:
		return nil, c.CheckPlainHTTP(registry)
	}
	return image, err
}

func (c *Client) image(ctx context.Context, ref name.Reference, arch string) (*Image, error) {
	repository, err := c.logIn(ctx, ref.Context(), DockerLogins{})
	if err != nil {
		return nil, err
	}
	top, err := remote.Get(ref, remote.WithContext(ctx), remote.WithTransport(repository.session), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
	if err != nil {
		return nil, err
	}
	found, err := top.Image()
	if err != nil {
		return nil, err
	}
	if !top.MediaType.IsIndex() {
		if err := checkPlatform(found, arch); err != nil {
			return nil, err
		}
	}
	image, err := readDocuments(found)
	if err != nil {
		return nil, err
	}
	for _, layer := range image.Manifest.Layers {
		file := repository.Blob(layer)
		file.Name = fmt.Sprintf("layer %.12s of %s", layer.Digest.Hex, ref.Name())
		image.Layers = append(image.Layers, file)
	}
	return image, nil
}

func readDocuments(found v1.Image) (_ *Image, err error) {
	var image Image
	if image.MediaType, err = found.MediaType(); err != nil {
		return nil, err
	}
	if image.Manifest, err = found.Manifest(); err != nil {
		return nil, err
	}
	if image.RawManifest, err = found.RawManifest(); err != nil {
		return nil, err
	}
	image.RawConfig, err = found.RawConfigFile()
	return &image, err
}

// checkPlatform is for an image made for one platform only, which a registry hands to anyone.
func checkPlatform(image v1.Image, arch string) error {
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	if config.OS != "" && config.OS != "linux" || config.Architecture != "" && config.Architecture != arch {
		return fmt.Errorf("it is for %s/%s, and linux/%s is needed; name an image for that platform", config.OS, config.Architecture, arch)
	}
	return nil
}

// checkRedirect keeps a registry from sending us to inside addresses, as the library does for manifests.
func checkRedirect(request *http.Request, via []*http.Request) error {
	host := request.URL.Hostname()
	address, err := netip.ParseAddr(host)
	switch {
	case len(via) >= maxRedirects:
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	case err == nil && host != via[0].URL.Hostname() && (address.IsPrivate() || !address.IsGlobalUnicast()):
		return fmt.Errorf("the registry redirects to the private address %s, which is not followed", host)
	}
	return nil
}

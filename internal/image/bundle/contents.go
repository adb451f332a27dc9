package bundle

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
)

// Contents is a cluster image and what it carries.
type Contents struct {
	image.Summary
	ContainerImages []ContainerImage `json:"containerImages"`
}

// ContainerImage is one that a base or an application image carries.
type ContainerImage struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// Describe lists what a stored image carries, on any of the summary's platforms.
func Describe(ctx context.Context, store *image.Store, summary image.Summary) (Contents, error) {
	found := []ContainerImage{}
	for _, arch := range summary.Architectures() {
		carried, err := carriedFor(ctx, store, summary, arch)
		if err != nil {
			return Contents{}, err
		}
		found = append(found, carried...)
	}
	slices.SortFunc(found, func(a, b ContainerImage) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
	return Contents{Summary: summary, ContainerImages: slices.Compact(found)}, nil
}

func carriedFor(ctx context.Context, store *image.Store, summary image.Summary, arch string) ([]ContainerImage, error) {
	switch summary.Type {
	case image.TypeNode:
		return nil, nil
	case image.TypeBase:
		labels, err := store.Labels(summary.Name)
		if err != nil {
			return nil, err
		}
		system, err := image.SystemImagesOf(labels[arch])
		var found []ContainerImage
		for _, each := range system {
			found = append(found, ContainerImage{Name: each.Ref, Digest: each.Digest})
		}
		return found, err
	}
	payload, err := store.Peek(ctx, summary.Name, arch)
	if err != nil {
		return nil, err
	}
	defer payload.Close()
	return Embedded(ctx, store, payload)
}

// Embedded lists the container images among the files of a stored image, which need not be unpacked.
func Embedded(ctx context.Context, store *image.Store, payload *image.Payload) ([]ContainerImage, error) {
	// sealos strews small files over one large layer, which would be read again for each of them.
	if _, listed := payload.File(embedded.ListPath); !listed && len(payload.Under(embedded.Dir)) > 0 {
		var err error
		if payload, err = store.Payload(ctx, payload.Name, payload.Arch, nil); err != nil {
			return nil, err
		}
		defer payload.Close()
	}
	images, err := embedded.Read(payload)
	found := []ContainerImage{}
	for _, each := range images {
		found = append(found, ContainerImage{Name: each.Name(), Digest: each.Digest().String()})
	}
	return found, err
}

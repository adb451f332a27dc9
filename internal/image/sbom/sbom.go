// Package sbom lists the programs, charts and container images in cluster images, as CycloneDX.
package sbom

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/distribution/reference"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
)

// Of describes images whose blobs the writer has. Each component is listed once, and the
// dependencies say which images have it. The same images give the same document.
func Of(ctx context.Context, w *image.Writer, images []image.Named) (*cdx.BOM, error) {
	components, dependencies := []cdx.Component{}, []cdx.Dependency{}
	for _, img := range images {
		summary := img.Summary()
		whole := container(summary.Name, summary.Digest)
		whole.Properties = &[]cdx.Property{{Name: "slipway:type", Value: string(summary.Type)}}
		parts, err := partsOf(ctx, w, img)
		if err != nil {
			return nil, fmt.Errorf("image %s: %w", img.Name, err)
		}
		refs := []string{}
		for _, part := range slices.Concat([]cdx.Component{whole}, parts) {
			if !slices.ContainsFunc(components, func(other cdx.Component) bool { return other.BOMRef == part.BOMRef }) {
				components = append(components, part)
			}
			if part.BOMRef != whole.BOMRef && !slices.Contains(refs, part.BOMRef) {
				refs = append(refs, part.BOMRef)
			}
		}
		dependencies = append(dependencies, cdx.Dependency{Ref: whole.BOMRef, Dependencies: &refs})
	}
	bom := cdx.NewBOM()
	if len(images) == 1 {
		bom.Metadata, components = &cdx.Metadata{Component: &components[0]}, components[1:]
	}
	bom.Components, bom.Dependencies = &components, &dependencies
	return bom, nil
}

func partsOf(ctx context.Context, w *image.Writer, img image.Named) (parts []cdx.Component, _ error) {
	// A node image is a container image like any other.
	if img.Summary().Type == image.TypeNode {
		return nil, nil
	}
	for _, arch := range img.Summary().Architectures() {
		payload, err := w.Unpack(ctx, img, arch)
		if err != nil {
			return nil, err
		}
		for _, find := range []func(*image.Payload) ([]cdx.Component, error){programs, charts, containers} {
			found, err := find(payload)
			if err != nil {
				return nil, err
			}
			parts = append(parts, found...)
		}
	}
	return parts, nil
}

func containers(payload *image.Payload) (found []cdx.Component, _ error) {
	system, err := image.SystemImagesOf(payload.Labels)
	if err != nil {
		return nil, err
	}
	for _, each := range system {
		found = append(found, container(each.Ref, each.Digest))
	}
	carried, err := embedded.Read(payload)
	for _, each := range carried {
		found = append(found, container(each.Name(), each.Digest().String()))
	}
	return found, err
}

func container(name, digest string) cdx.Component {
	c := cdx.Component{BOMRef: name + "@" + digest, Type: cdx.ComponentTypeContainer, Name: name, Version: digest, Hashes: sha256Of(digest)}
	parsed, _ := reference.Parse(name) // an archive of another tool may name an image anyhow, or not at all
	named, ok := parsed.(reference.Named)
	if !ok {
		return c
	}
	qualifiers := url.Values{"repository_url": {named.Name()}}
	if tagged, ok := named.(reference.Tagged); ok {
		c.Version = tagged.Tag()
		qualifiers.Set("tag", c.Version)
	}
	c.Name = named.Name()
	c.PackageURL = "pkg:oci/" + path.Base(c.Name) + "@" + url.QueryEscape(digest) + "?" + qualifiers.Encode()
	return c
}

func sha256Of(digest string) *[]cdx.Hash {
	return &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: strings.TrimPrefix(digest, "sha256:")}}
}

// located describes a program or a chart, which lies at a path of the image.
func located(kind, name, version, at, sha256 string) cdx.Component {
	return cdx.Component{
		BOMRef: at + "@sha256:" + sha256, Type: cdx.ComponentTypeApplication, Name: name, Version: version, Hashes: sha256Of(sha256),
		Properties: &[]cdx.Property{{Name: "slipway:type", Value: kind}, {Name: "slipway:path", Value: at}},
	}
}

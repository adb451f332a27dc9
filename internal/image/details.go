package image

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Type says what a cluster image is for.
type Type string

// The types of image. One that does not name its type is an application.
const (
	TypeBase        Type = "rootfs"
	TypePatch       Type = "patch"
	TypeApplication Type = "application"
	// TypeNode is no cluster image: it is what container nodes are created from, kept for an engine that lacks it.
	TypeNode Type = "node"
)

// Labels that Slipway reads from an image's configuration.
const (
	// LabelType holds the image's Type.
	LabelType = "slipway.type"
	// LabelFormat holds the version of the layout of the image's files and labels.
	LabelFormat = "slipway.format"
	// LabelVersionPrefix, followed by a component's name, holds its version.
	LabelVersionPrefix = "slipway.version."
	// LabelSystemImages holds a JSON list of SystemImage.
	LabelSystemImages = "slipway.system-images"
)

// Summary is one line of the store's listing.
type Summary struct {
	Name string `json:"name"`
	// Digest names the index, which covers every platform.
	Digest string `json:"digest"`
	Type   Type   `json:"type"`
	// Platforms holds values such as linux/amd64, in order.
	Platforms []string `json:"platforms"`
	// Size counts the stored, compressed bytes of all platforms.
	Size int64 `json:"size"`
}

// Details describes an image in full. Where platforms differ, it describes
// the first of Platforms.
type Details struct {
	Summary
	Labels       map[string]string `json:"labels"`
	Env          []string          `json:"env"`
	Entrypoint   []string          `json:"entrypoint"`
	Cmd          []string          `json:"cmd"`
	Components   []Component       `json:"components"`
	SystemImages []SystemImage     `json:"systemImages"`
	Files        []File            `json:"files"`
}

// Component is a program in a base image.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// SystemImage is a container image that a base image carries as an archive.
type SystemImage struct {
	Component string `json:"component"`
	// Ref is the name that containerd gives the image on import.
	Ref string `json:"ref"`
	// Digest names the manifest, as containerd lists it.
	Digest       string `json:"digest"`
	ConfigDigest string `json:"configDigest"`
	// Path is the archive's place among the base image's files.
	Path       string `json:"path"`
	MasterOnly bool   `json:"masterOnly"`
}

// TypeOf reads an image's type from its labels.
func TypeOf(labels map[string]string) Type {
	for _, label := range []string{LabelType, "sealos.io.type", "apps.sealos.io/type"} {
		if t := labels[label]; t != "" {
			return Type(t)
		}
	}
	return TypeApplication
}

// Architectures lists the values that Payload and Peek accept for the image.
func (s Summary) Architectures() []string {
	var archs []string
	for _, platform := range s.Platforms {
		archs = append(archs, strings.TrimPrefix(platform, linux+"/"))
	}
	return archs
}

// SystemImagesOf reads the list of system images from an image's labels.
func SystemImagesOf(labels map[string]string) ([]SystemImage, error) {
	images := []SystemImage{}
	if text, ok := labels[LabelSystemImages]; ok {
		if err := json.Unmarshal([]byte(text), &images); err != nil {
			return nil, fmt.Errorf("label %s: %w", LabelSystemImages, err)
		}
	}
	return images, nil
}

func componentsOf(labels map[string]string) []Component {
	components := []Component{}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		if name, ok := strings.CutPrefix(label, LabelVersionPrefix); ok {
			components = append(components, Component{Name: name, Version: labels[label]})
		}
	}
	return components
}

// List describes every image, in order of name.
func (s *Store) List() ([]Summary, error) {
	lease, err := s.NewReader()
	if err != nil {
		return nil, err
	}
	defer lease.Close()

	index, err := s.readIndex()
	if err != nil {
		return nil, err
	}
	summaries := []Summary{}
	for _, entry := range index.Manifests {
		if nameOf(entry) == "" {
			continue
		}
		img, err := s.load(entry)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, img.summary())
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return cmp.Compare(a.Name, b.Name) })
	return summaries, nil
}

// Stat is List for one image. Unlike Inspect, it never reads a layer.
func (s *Store) Stat(name string) (Summary, error) {
	img, err := s.findLeased(name)
	if err != nil {
		return Summary{}, err
	}
	return img.summary(), nil
}

// Inspect describes one image and its files. It writes nothing.
func (s *Store) Inspect(name string) (Details, error) {
	lease, err := s.NewReader()
	if err != nil {
		return Details{}, err
	}
	defer lease.Close()

	img, err := s.find(name)
	if err != nil {
		return Details{}, err
	}
	first := img.variants[0]
	// A node image's files are a whole system's, and no payload.
	if first.isNode() {
		first.manifest = &v1.Manifest{}
	}
	payload, err := s.payload(context.Background(), storedImage{name: img.name, variants: []variant{first}}, first.arch, s.scanLayers)
	if err != nil {
		return Details{}, err
	}
	systemImages, err := SystemImagesOf(payload.Labels)
	if err != nil {
		return Details{}, imageError(img.name, err)
	}
	return Details{
		Summary:      img.summary(),
		Labels:       payload.Labels,
		Env:          append([]string{}, payload.Env...),
		Entrypoint:   append([]string{}, payload.Entrypoint...),
		Cmd:          append([]string{}, payload.Cmd...),
		Components:   componentsOf(payload.Labels),
		SystemImages: systemImages,
		Files:        payload.Files,
	}, nil
}

func (img storedImage) summary() Summary {
	summary := Summary{Name: img.name, Digest: img.digest.String(), Type: TypeOf(img.variants[0].config.Labels)}
	if img.variants[0].isNode() {
		summary.Type = TypeNode
	}
	sizes := map[v1.Hash]int64{}
	for _, v := range img.variants {
		summary.Platforms = append(summary.Platforms, linux+"/"+v.arch)
		for _, blob := range append([]v1.Descriptor{v.descriptor, v.manifest.Config}, v.manifest.Layers...) {
			sizes[blob.Digest] = blob.Size
		}
	}
	for _, size := range sizes {
		summary.Size += size
	}
	return summary
}

// Labels returns an image's labels for each of its architectures, and reads no layer.
func (s *Store) Labels(name string) (map[string]map[string]string, error) {
	img, err := s.findLeased(name)
	if err != nil {
		return nil, err
	}
	byArch := map[string]map[string]string{}
	for _, v := range img.variants {
		byArch[v.arch] = v.config.Labels
	}
	return byArch, nil
}

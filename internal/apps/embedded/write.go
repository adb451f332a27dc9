package embedded

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

const (
	// ListPath is the file that names the images. Distribution's own links cannot: they have no
	// place for a registry's host.
	ListPath = Dir + "/images.json"

	listFormat  = 1
	maxListSize = 16 << 20
)

// Entry is one image in the list.
type Entry struct {
	// Name has a host, and either a tag or a digest.
	Name string `json:"name"`
	// Digest names the manifest or index that Name leads to.
	Digest v1.Hash `json:"digest"`
}

type list struct {
	Format int     `json:"format"`
	Images []Entry `json:"images"`
}

// Merge puts entries in order of name. Of two with one name, the later stays.
func Merge(lists ...[]Entry) []Entry {
	byName := map[string]Entry{}
	for _, entry := range slices.Concat(lists...) {
		byName[entry.Name] = entry
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
}

// NewList returns the file at ListPath.
func NewList(entries []Entry) (image.File, error) {
	data, err := json.MarshalIndent(list{Format: listFormat, Images: Merge(entries)}, "", "  ")
	return image.NewFile(ListPath, 0o644, append(data, '\n')), err
}

// ReadList reads what NewList wrote.
func ReadList(file image.File) ([]Entry, error) {
	data, err := file.ReadAll(maxListSize)
	if err != nil {
		return nil, err
	}
	var read list
	err = json.Unmarshal(data, &read)
	switch {
	case read.Format > listFormat:
		return nil, fmt.Errorf("%s has format %d, and this Slipway reads up to %d: upgrade Slipway", ListPath, read.Format, listFormat)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", ListPath, err)
	case read.Format < 1:
		return nil, fmt.Errorf("%s states no format, so Slipway did not write it: build the image without it", ListPath)
	}
	return Merge(read.Images), nil
}

// parse returns an image that has only its name.
func (e Entry) parse() (Image, error) {
	named, err := reference.ParseNamed(e.Name)
	if err != nil {
		return Image{}, fmt.Errorf("%s: %q is not a valid image name: %w", ListPath, e.Name, err)
	}
	img := Image{Host: reference.Domain(named), Repository: reference.Path(named)}
	if tagged, ok := named.(reference.Tagged); ok {
		img.Tag = tagged.Tag()
	}
	pinned, isPinned := named.(reference.Digested)
	switch {
	case isPinned && pinned.Digest().String() != e.Digest.String():
		return Image{}, fmt.Errorf("%s: %s is listed with another digest, %s", ListPath, e.Name, e.Digest)
	case !isPinned && img.Tag == "":
		return Image{}, fmt.Errorf("%s: %s has neither a tag nor a digest", ListPath, e.Name)
	}
	return img, nil
}

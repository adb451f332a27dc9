// Package registry gets container images to a cluster's nodes: through the registry on its masters,
// through the user's own, or straight into their runtimes.
package registry

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
)

// Repository is where a registry of the cluster keeps the image.
func Repository(img embedded.Image) string {
	return install.RepositoryPrefix(img.Host) + "/" + img.Repository
}

// location is the image's name within such a registry.
func location(img embedded.Image) string {
	img.Host, img.Repository = "", Repository(img)
	return img.Name()
}

func looksLikeHost(first string) bool {
	return strings.ContainsAny(first, ".:") || first == "localhost" || first != strings.ToLower(first)
}

// recordName starts with a slash where a name without a host would be taken to have one.
func recordName(img embedded.Image) string {
	if first, _, nested := strings.Cut(img.Repository, "/"); img.Host == install.AnyHost && nested && looksLikeHost(first) {
		return "/" + img.Name()
	}
	return img.Name()
}

// outline returns an image that has only its name and its digest.
func outline(served records.ServedImage) embedded.Image {
	var img embedded.Image
	name, _, _ := strings.Cut(served.Name, "@")
	if first, rest, nested := strings.Cut(name, "/"); nested && (first == "" || looksLikeHost(first)) {
		img.Host, name = first, rest
	}
	img.Repository, img.Tag, _ = strings.Cut(name, ":")
	algorithm, hex, _ := strings.Cut(served.Digest, ":")
	img.Manifests = []embedded.Blob{{Digest: v1.Hash{Algorithm: algorithm, Hex: hex}}}
	return img
}

// maxReplaced bounds how many earlier digests of a name the record keeps.
const maxReplaced = 8

// WithApplied returns what is served once the applications' images have joined it. A loaded image
// stays in front of an application's until the latter changes.
func WithApplied(served []records.ServedImage, images []embedded.Image) []records.ServedImage {
	return with(served, images, false)
}

// WithLoaded returns what is served once the images have been loaded.
func WithLoaded(served []records.ServedImage, images []embedded.Image) []records.ServedImage {
	return with(served, images, true)
}

func with(served []records.ServedImage, images []embedded.Image, loaded bool) []records.ServedImage {
	served = sorted(served)
	for _, img := range images {
		if slices.ContainsFunc(served, func(old records.ServedImage) bool { return old.Loaded == loaded && describes(old, img) }) {
			continue
		}
		entry := records.ServedImage{Name: recordName(img), Digest: img.Digest().String(), Loaded: loaded}
		served = slices.DeleteFunc(served, func(old records.ServedImage) bool {
			if old.Name != entry.Name && (!old.Loaded || !covers(img, outline(old))) {
				return false
			}
			for _, digest := range append([]string{old.Digest}, old.Replaced...) {
				if digest != entry.Digest && !slices.Contains(entry.Replaced, digest) && len(entry.Replaced) < maxReplaced {
					entry.Replaced = append(entry.Replaced, digest)
				}
			}
			return old.Loaded || !loaded
		})
		served = append(served, entry)
	}
	return sorted(served)
}

func describes(entry records.ServedImage, img embedded.Image) bool {
	return entry.Name == recordName(img) && entry.Digest == img.Digest().String()
}

// Without returns what is served once the images are forgotten. An application's image that one of
// them hid comes to the front.
func Without(served []records.ServedImage, images []embedded.Image) []records.ServedImage {
	return slices.DeleteFunc(slices.Clone(served), func(old records.ServedImage) bool {
		return slices.ContainsFunc(images, func(img embedded.Image) bool { return describes(old, img) })
	})
}

// Freed returns what is served once the named images of applications have gone, but for those that pods use.
func Freed(served []records.ServedImage, names, inUse []string) []records.ServedImage {
	return slices.DeleteFunc(slices.Clone(served), func(entry records.ServedImage) bool {
		return !entry.Loaded && slices.Contains(names, entry.Name) && !slices.ContainsFunc(inUse, func(used string) bool {
			return strings.HasSuffix(used, "@"+entry.Digest) || covers(outline(entry), outline(records.ServedImage{Name: FullName(used), Digest: entry.Digest}))
		})
	})
}

// RecordNames returns the names under which a record has the images.
func RecordNames(images []embedded.Image) (names []string) {
	for _, img := range images {
		names = append(names, recordName(img))
	}
	return names
}

// covers reports whether img is served to one who asks for the name of other.
func covers(img, other embedded.Image) bool {
	if img.Host == install.AnyHost {
		other.Host = install.AnyHost
	}
	return recordName(img) == recordName(other)
}

// sorted puts a loaded image before the application's of the same name.
func sorted(served []records.ServedImage) []records.ServedImage {
	rank := func(s records.ServedImage) int {
		if s.Loaded {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(slices.Values(served), func(a, b records.ServedImage) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), rank(a)-rank(b))
	})
}

// inFront leaves out the applications' images that loaded ones hide.
func inFront(served []records.ServedImage) []records.ServedImage {
	return slices.CompactFunc(sorted(served), func(a, b records.ServedImage) bool { return a.Name == b.Name })
}

// Catalog is what the nodes must be able to get.
type Catalog struct {
	// AtHand are the images that this run has. Of those Elsewhere it knows only name and digest.
	AtHand, Elsewhere []embedded.Image
}

// NewCatalog finds the served images among the supplied ones.
func NewCatalog(served []records.ServedImage, supplied []embedded.Image) Catalog {
	var catalog Catalog
	for _, entry := range inFront(served) {
		if i := slices.IndexFunc(supplied, func(img embedded.Image) bool { return describes(entry, img) }); i >= 0 {
			catalog.AtHand = append(catalog.AtHand, supplied[i])
		} else {
			catalog.Elsewhere = append(catalog.Elsewhere, outline(entry))
		}
	}
	return catalog
}

// Hosts lists the hosts in the images' names.
func Hosts(served []records.ServedImage) []string {
	var hosts []string
	for _, entry := range served {
		hosts = append(hosts, outline(entry).Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Outdated lists a node's images, given as digests by name, for whose names another is served now:
// those that are pinned, and those that were served before.
func Outdated(served []records.ServedImage, held, pinned map[string]string) []string {
	var names []string
	served = inFront(served)
	for name, digest := range held {
		i := slices.IndexFunc(served, func(entry records.ServedImage) bool { return entry.Name == name })
		if i < 0 {
			own := outline(records.ServedImage{Name: name, Digest: digest})
			i = slices.IndexFunc(served, func(entry records.ServedImage) bool { return covers(outline(entry), own) })
		}
		if i >= 0 && served[i].Digest != digest && (pinned[name] != "" || slices.Contains(served[i].Replaced, digest)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Package registry gets container images to a cluster's nodes: through the registry on its masters,
// through the user's own, or straight into their runtimes.
package registry

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/embedded"
	"github.com/slipway/slipway/internal/install"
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
func outline(served cluster.ServedImage) embedded.Image {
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

// WithApplied returns what is served once the applications' images have joined it. A loaded image
// stays in front of an application's until the latter changes.
func WithApplied(served []cluster.ServedImage, images []embedded.Image) []cluster.ServedImage {
	previous := served
	for _, img := range images {
		entry := cluster.ServedImage{Name: recordName(img), Digest: img.Digest().String()}
		if slices.Contains(previous, entry) {
			continue
		}
		served = append(slices.DeleteFunc(slices.Clone(served), func(old cluster.ServedImage) bool {
			return old.Name == entry.Name || (old.Loaded && covers(img, outline(old)))
		}), entry)
	}
	return sorted(served)
}

// WithLoaded returns what is served once the images have been loaded.
func WithLoaded(served []cluster.ServedImage, images []embedded.Image) []cluster.ServedImage {
	for _, img := range images {
		entry := cluster.ServedImage{Name: recordName(img), Digest: img.Digest().String(), Loaded: true}
		served = append(slices.DeleteFunc(slices.Clone(served), func(old cluster.ServedImage) bool { return old.Loaded && old.Name == entry.Name }), entry)
	}
	return sorted(served)
}

// Without returns what is served once the images are forgotten.
func Without(served []cluster.ServedImage, images []embedded.Image) []cluster.ServedImage {
	return slices.DeleteFunc(slices.Clone(served), func(old cluster.ServedImage) bool {
		return slices.ContainsFunc(images, func(img embedded.Image) bool { return recordName(img) == old.Name })
	})
}

// covers reports whether img is served to one who asks for the name of other.
func covers(img, other embedded.Image) bool {
	if img.Host == install.AnyHost {
		other.Host = install.AnyHost
	}
	return recordName(img) == recordName(other)
}

// sorted puts a loaded image before the application's of the same name.
func sorted(served []cluster.ServedImage) []cluster.ServedImage {
	rank := func(s cluster.ServedImage) int {
		if s.Loaded {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(slices.Values(served), func(a, b cluster.ServedImage) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), rank(a)-rank(b))
	})
}

// inFront leaves out the applications' images that loaded ones hide.
func inFront(served []cluster.ServedImage) []cluster.ServedImage {
	return slices.CompactFunc(sorted(served), func(a, b cluster.ServedImage) bool { return a.Name == b.Name })
}

// Catalog is what the nodes must be able to get.
type Catalog struct {
	// AtHand are the images that this run has. Of those Elsewhere it knows only name and digest.
	AtHand, Elsewhere []embedded.Image
}

// NewCatalog finds the served images among the supplied ones.
func NewCatalog(served []cluster.ServedImage, supplied []embedded.Image) Catalog {
	var catalog Catalog
	for _, entry := range inFront(served) {
		if i := slices.IndexFunc(supplied, func(img embedded.Image) bool {
			return img.Digest().String() == entry.Digest && recordName(img) == entry.Name
		}); i >= 0 {
			catalog.AtHand = append(catalog.AtHand, supplied[i])
		} else {
			catalog.Elsewhere = append(catalog.Elsewhere, outline(entry))
		}
	}
	return catalog
}

// Hosts lists the hosts in the images' names.
func Hosts(served []cluster.ServedImage) []string {
	var hosts []string
	for _, entry := range served {
		hosts = append(hosts, outline(entry).Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Retagged lists the served images that have taken the name of another.
func Retagged(previous, served []cluster.ServedImage) []cluster.ServedImage {
	before := NewCatalog(previous, nil).Elsewhere
	return slices.DeleteFunc(inFront(served), func(entry cluster.ServedImage) bool {
		img := outline(entry)
		return slices.Contains(inFront(previous), entry) || !slices.ContainsFunc(before, func(old embedded.Image) bool {
			return covers(img, old) && old.Digest() != img.Digest()
		})
	})
}

// Outdated lists a node's images, given as digests by name, for whose names another is served now.
func Outdated(served []cluster.ServedImage, held map[string]string) []string {
	var names []string
	images := NewCatalog(served, nil).Elsewhere
	for name, digest := range held {
		own := outline(cluster.ServedImage{Name: name, Digest: digest})
		i := slices.IndexFunc(images, func(img embedded.Image) bool { return img.Name() == name })
		if i < 0 {
			i = slices.IndexFunc(images, func(img embedded.Image) bool { return covers(img, own) })
		}
		if i >= 0 && images[i].Digest() != own.Digest() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

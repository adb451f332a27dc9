package image

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// A pin is an entry of the index that has no name. So it holds an image's blobs against any
// collector, and is not listed. These annotations say whose it is, and repeat its Kept.
const (
	pinCluster = "slipway.pin.cluster"
	pinName    = "slipway.pin.name"
	pinDigest  = "slipway.pin.digest"
	// usedAnnotation marks a name that a cluster has moved past. Loading, pulling or building the name clears it.
	usedAnnotation = "slipway.used"
)

// Kept is an image that a cluster needs. Digest is that of a Summary or of a Payload.
type Kept struct{ Name, Digest string }

// Keep replaces the set of images that a cluster needs. They outlive Prune, and a name that moves
// to another image. An empty list forgets the cluster, and a digest that the store lacks is passed over.
func (s *Store) Keep(cluster string, images []Kept) error {
	if cluster == "" {
		return errors.New("images can be kept only for a cluster that has a name")
	}
	return s.changeIndex(func(entries []v1.Descriptor) ([]v1.Descriptor, error) {
		var pins []v1.Descriptor
		for _, kept := range images {
			name, err := NormalizeName(kept.Name)
			if err != nil {
				return nil, err
			}
			if pin, ok := s.holder(entries, Kept{name, kept.Digest}); ok {
				pin.Annotations = map[string]string{pinCluster: cluster, pinName: name, pinDigest: kept.Digest}
				pins = append(pins, pin)
			}
		}
		var result []v1.Descriptor
		for _, entry := range entries {
			same := func(pin v1.Descriptor) bool { return reflect.DeepEqual(pin, entry) }
			if entry.Annotations[pinCluster] != cluster || slices.ContainsFunc(pins, same) {
				result = append(result, entry)
			}
		}
		for _, old := range entries {
			same := func(entry v1.Descriptor) bool { return reflect.DeepEqual(entry, old) }
			// A cluster that is removed may be made again, from the same images.
			if len(images) > 0 && !slices.ContainsFunc(result, same) {
				markUsed(result, old)
			}
		}
		for _, pin := range pins {
			if !slices.ContainsFunc(result, func(entry v1.Descriptor) bool { return reflect.DeepEqual(entry, pin) }) {
				result = append(result, pin)
			}
		}
		return result, nil
	})
}

func markUsed(entries []v1.Descriptor, pin v1.Descriptor) {
	for i, entry := range entries {
		if entry.Digest == pin.Digest && answersTo(entry, pin.Annotations[pinName]) {
			entries[i] = asUsed(entry, nameOf(entry))
		}
	}
}

func asUsed(entry v1.Descriptor, name string) v1.Descriptor {
	entry.Annotations = map[string]string{NameAnnotation: name, usedAnnotation: "true"}
	return entry
}

// answersTo reports whether lookUp may find an entry by a name.
func answersTo(entry v1.Descriptor, name string) bool {
	return nameOf(entry) == name || nameOf(entry) == "localhost/"+name
}

// NameOf returns a name under which the store has a kept image: its own, or if that has moved,
// another tag in the same repository, which it adds.
func (s *Store) NameOf(kept Kept) (string, error) {
	own, err := NormalizeName(kept.Name)
	if err != nil {
		return "", err
	}
	name := kept.Name
	err = s.changeIndex(func(entries []v1.Descriptor) ([]v1.Descriptor, error) {
		entry, ok := s.holder(entries, Kept{own, kept.Digest})
		if !ok {
			return nil, fmt.Errorf("%w: %s with the digest %s", ErrNotFound, kept.Name, kept.Digest)
		}
		if answersTo(entry, own) {
			return entries, nil
		}
		name = spareName(Kept{own, kept.Digest})
		return withSpareName(entries, entry, name), nil
	})
	if err != nil {
		return "", err
	}
	return name, nil
}

// spareName adds the start of the digest to the tag.
func spareName(kept Kept) string {
	const longestTag, digits = 128, 12
	colon := strings.LastIndex(kept.Name, ":")
	_, hex, _ := strings.Cut(kept.Digest, ":")
	return fmt.Sprintf("%s:%.*s-%.*s", kept.Name[:colon], longestTag-digits-1, kept.Name[colon+1:], digits, hex)
}

func withSpareName(entries []v1.Descriptor, root v1.Descriptor, name string) []v1.Descriptor {
	index := newIndex(slices.Clone(entries))
	setEntry(index, asUsed(root, name))
	return index.Manifests
}

// holder finds an entry that has a kept image, and prefers the one of its name.
func (s *Store) holder(entries []v1.Descriptor, kept Kept) (v1.Descriptor, bool) {
	named := slices.DeleteFunc(slices.Clone(entries), func(entry v1.Descriptor) bool { return !answersTo(entry, kept.Name) })
	for _, entry := range slices.Concat(named, entries) {
		if entry.Digest.String() == kept.Digest {
			return entry, true
		}
		variants, _ := s.variants(entry) // a damaged image has none
		if slices.ContainsFunc(variants, func(v variant) bool { return v.descriptor.Digest.String() == kept.Digest }) {
			return entry, true
		}
	}
	return v1.Descriptor{}, false
}

// changeIndex writes nothing if change, which must not alter its argument, returns what it got.
func (s *Store) changeIndex(change func([]v1.Descriptor) ([]v1.Descriptor, error)) error {
	r, err := s.NewReader()
	if err != nil {
		return err
	}
	index, err := s.readIndex()
	var changed []v1.Descriptor
	if err == nil {
		changed, err = change(index.Manifests)
	}
	if err := errors.Join(err, r.Close()); err != nil {
		return err
	}
	if slices.EqualFunc(changed, index.Manifests, func(a, b v1.Descriptor) bool { return reflect.DeepEqual(a, b) }) {
		return nil
	}
	w, err := s.NewWriter()
	if err != nil {
		return err
	}
	err = s.updateIndex(func(index *v1.IndexManifest) (err error) {
		index.Manifests, err = change(index.Manifests)
		return err
	})
	return errors.Join(err, w.Close())
}

// without takes a name out of the index, with the pins of its image unless another name has that.
// An image that is kept from before the name moved gets a name, so that it can be removed in turn.
func without(entries []v1.Descriptor, removed v1.Descriptor) []v1.Descriptor {
	entries = slices.DeleteFunc(slices.Clone(entries), isNamed(nameOf(removed)))
	hasName := func(root v1.Descriptor) bool {
		return slices.ContainsFunc(entries, func(entry v1.Descriptor) bool { return entry.Digest == root.Digest && nameOf(entry) != "" })
	}
	if !hasName(removed) {
		entries = slices.DeleteFunc(entries, func(entry v1.Descriptor) bool { return entry.Digest == removed.Digest })
	}
	for _, pin := range entries {
		if name := pin.Annotations[pinName]; name != "" && answersTo(removed, name) && !hasName(pin) {
			entries = withSpareName(entries, pin, spareName(Kept{name, pin.Annotations[pinDigest]}))
		}
	}
	return entries
}

package image

import (
	"cmp"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Unneeded is what Prune would remove.
type Unneeded struct {
	// Images is in order of name.
	Images []Summary `json:"images"`
	// Size counts the bytes that no other image shares, unpacked files included.
	Size int64 `json:"size"`
	// Clusters are those that have told Keep what they need.
	Clusters []string `json:"-"`
}

// Unneeded lists the images that a cluster has moved past, and that no cluster keeps. With all, it
// lists those that no cluster has used too, but for node images, of which clusters do not tell.
func (s *Store) Unneeded(all bool) (Unneeded, error) {
	lease, err := s.NewReader()
	if err != nil {
		return Unneeded{}, err
	}
	defer lease.Close()
	index, err := s.readIndex()
	if err != nil {
		return Unneeded{}, err
	}
	result := Unneeded{Images: []Summary{}}
	var going, staying []v1.Descriptor
	for _, entry := range index.Manifests {
		if cluster := entry.Annotations[pinCluster]; cluster != "" {
			result.Clusters = append(result.Clusters, cluster)
		}
		if nameOf(entry) != "" && (all || entry.Annotations[usedAnnotation] != "") && !isKept(index.Manifests, entry) {
			img, err := s.load(entry)
			if err != nil {
				return Unneeded{}, err
			}
			if summary := img.summary(); summary.Type != TypeNode {
				result.Images, going = append(result.Images, summary), append(going, entry)
				continue
			}
		}
		staying = append(staying, entry)
	}
	slices.SortFunc(result.Images, func(a, b Summary) int { return cmp.Compare(a.Name, b.Name) })
	result.Size, err = s.sizeOnlyOf(going, staying)
	return result, err
}

// isKept counts a name that has moved as well, since the cluster's file still says it.
func isKept(entries []v1.Descriptor, named v1.Descriptor) bool {
	return slices.ContainsFunc(entries, func(pin v1.Descriptor) bool {
		return pin.Annotations[pinCluster] != "" && (pin.Digest == named.Digest || answersTo(named, pin.Annotations[pinName]))
	})
}

func (s *Store) sizeOnlyOf(going, staying []v1.Descriptor) (size int64, _ error) {
	files, needed := map[string]bool{}, map[string]bool{}
	if err := cmp.Or(s.mark(files, going), s.mark(needed, staying)); err != nil {
		return 0, err
	}
	for path := range files {
		if info, err := os.Stat(path); err == nil && !needed[path] {
			size += info.Size()
		}
	}
	return size, nil
}

// Prune removes the images that Unneeded listed, and returns them. It leaves one whose name has
// moved since, or that a cluster has come to keep.
func (s *Store) Prune(images []Summary) ([]Summary, error) {
	var removed []Summary
	err := s.changeIndex(func(entries []v1.Descriptor) ([]v1.Descriptor, error) {
		removed = []Summary{}
		left := slices.Clone(entries)
		for _, each := range images {
			i := slices.IndexFunc(left, isNamed(each.Name))
			if i >= 0 && left[i].Digest.String() == each.Digest && !isKept(left, left[i]) {
				left, removed = slices.Delete(left, i, i+1), append(removed, each)
			}
		}
		return left, nil
	})
	return removed, err
}

package embedded

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const maxLinkSize = 1 << 20

var (
	tagLink      = regexp.MustCompile(`(?s)^` + repositoriesDir + `/(.+)/_manifests/tags/([^/]+)/current/link$`)
	revisionLink = regexp.MustCompile(`(?s)^` + repositoriesDir + `/(.+)/_manifests/revisions/([^/]+)/([^/]+)/link$`)
	validTag     = regexp.MustCompile(`^(?:` + reference.TagRegexp.String() + `)$`)
)

// linked returns the images that distribution's own link files name, which is how sealos keeps them.
func (f files) linked() ([]Image, error) {
	var tagged, untagged []Image
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if match := tagLink.FindStringSubmatch(path); match != nil {
			link, err := f[path].ReadAll(maxLinkSize)
			if err != nil {
				return nil, err
			}
			img, err := f.follow(path, Image{Repository: match[1], Tag: match[2]}, string(link))
			if err != nil {
				return nil, err
			}
			tagged = append(tagged, img)
		} else if match := revisionLink.FindStringSubmatch(path); match != nil {
			img, err := f.follow(path, Image{Repository: match[1]}, match[2]+":"+match[3])
			if err != nil {
				return nil, err
			}
			untagged = append(untagged, img)
		}
	}

	// Every manifest is a revision, so keep those that nothing else leads to. An index has more
	// manifests than anything in it.
	slices.SortStableFunc(untagged, func(a, b Image) int { return cmp.Compare(len(b.Manifests), len(a.Manifests)) })
	images := tagged
	for _, revision := range untagged {
		if !slices.ContainsFunc(images, func(img Image) bool {
			return img.Repository == revision.Repository && slices.ContainsFunc(img.Manifests, hasDigest(revision.Digest()))
		}) {
			images = append(images, revision)
		}
	}
	return images, nil
}

// follow checks the names, which go into addresses and paths on the nodes.
func (f files) follow(path string, img Image, link string) (Image, error) {
	// Behind a host, the whole of the repository is read as a path.
	if named, err := reference.WithName("host.invalid/" + img.Repository); err != nil || reference.Path(named) != img.Repository {
		return Image{}, fmt.Errorf("%q: %q is not a valid name for a repository", path, img.Repository)
	}
	if img.Tag != "" && !validTag.MatchString(img.Tag) {
		return Image{}, fmt.Errorf("%q: %q is not a valid tag", path, img.Tag)
	}
	digest, err := v1.NewHash(strings.TrimSpace(link))
	if err != nil {
		return Image{}, fmt.Errorf("%q does not lead to a digest: %.80q", path, link)
	}
	return f.complete(img, digest)
}

package scan

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/slipway/slipway/internal/image/build/text"
)

// ArchivesList names container images that lie beside it as archives.
const ArchivesList = "images/skopeo/tar.txt"

var archiveLine = regexp.MustCompile(`^(?:docker|oci)-archive:([^@]+)@([^@]+)$`)

// ParseArchives reads the content of ArchivesList.
func ParseArchives(content string) ([]Found, error) {
	var images []Found
	for line, entry := range text.Entries(content) {
		place := fmt.Sprintf("%s:%d", ArchivesList, line)
		match := archiveLine.FindStringSubmatch(entry)
		if match == nil {
			return nil, fmt.Errorf("%s: write docker-archive:FILE@NAME:TAG or oci-archive:FILE@NAME:TAG", place)
		}
		name, err := fullName(match[2])
		found := Found{Name: name, Written: match[2], Place: place, Archive: path.Join(path.Dir(ArchivesList), match[1])}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", place, err)
		case path.IsAbs(match[1]) || !fs.ValidPath(found.Archive):
			return nil, fmt.Errorf("%s: %s is outside the context: put it beside the list", place, match[1])
		case slices.ContainsFunc(images, func(other Found) bool { return other.Name == name && other.Archive != found.Archive }):
			return nil, fmt.Errorf("%s: an earlier line takes %s from another archive", place, found.Written)
		}
		images = append(images, found)
	}
	return images, nil
}

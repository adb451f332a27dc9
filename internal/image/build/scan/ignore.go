package scan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image/build/text"
)

// IgnoreFile lists the images that are not to be embedded.
const IgnoreFile = ".sealignore"

// Ignored is the content of an IgnoreFile.
type Ignored []*regexp.Regexp

// ParseIgnored reads names of images, in which * stands for any text.
func ParseIgnored(content string) (Ignored, error) {
	var ignored Ignored
	for line, entry := range text.Entries(content) {
		if !strings.Contains(entry, "*") {
			var err error
			if entry, err = fullName(entry); err != nil {
				return nil, fmt.Errorf("%s:%d: %w: write one on each line, such as nginx:1.27 or nginx:*", IgnoreFile, line, err)
			}
		}
		pattern, err := regexp.Compile(`^(docker\.io/(library/)?)?` + strings.ReplaceAll(regexp.QuoteMeta(entry), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", IgnoreFile, line, err)
		}
		ignored = append(ignored, pattern)
	}
	return ignored, nil
}

// Has reports whether an image is to be left out.
func (i Ignored) Has(image Found) bool {
	return slices.ContainsFunc(i, func(pattern *regexp.Regexp) bool {
		return pattern.MatchString(image.Name) || pattern.MatchString(image.Written)
	})
}

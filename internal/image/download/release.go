package download

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxChecksumsSize = 1 << 20

// checksumLine is a line of sha256sum's output, or a checksum alone.
var checksumLine = regexp.MustCompile(`^([0-9A-Fa-f]{64})(?:\s+\*?(.+))?$`)

// Release finds the file of that name in a folder, given the name of the list
// of SHA-256 checksums beside it.
func (c *Client) Release(ctx context.Context, folder *url.URL, name, checksums string) (File, error) {
	list, file := c.fileAt(folder.JoinPath(checksums)), c.fileAt(folder.JoinPath(name))
	text, err := retry(ctx, c, func() ([]byte, error) {
		response, err := list.request(ctx, http.MethodGet, 0)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(io.LimitReader(response.Body, maxChecksumsSize))
	})
	if err != nil {
		return File{}, fmt.Errorf("download %s: %w", list.Name, err)
	}
	sum, ok := findChecksum(string(text), name)
	if !ok {
		return File{}, fmt.Errorf("%s holds no SHA-256 checksum of %s", list.Name, name)
	}
	file.Digest = v1.Hash{Algorithm: "sha256", Hex: sum}

	// The download can do without the size, and not every server answers HEAD.
	if response, err := file.request(ctx, http.MethodHead, 0); err == nil {
		file.Size = min(max(response.ContentLength, 0), maxUnknownSize)
		_ = response.Body.Close()
	}
	return file, nil
}

// Pinned is the file at an address, whose SHA-256 checksum and size are known beforehand.
func (c *Client) Pinned(address *url.URL, sum string, size int64) File {
	file := c.fileAt(address)
	file.Digest, file.Size = v1.Hash{Algorithm: "sha256", Hex: sum}, size
	return file
}

func (c *Client) fileAt(address *url.URL) File {
	public := *address
	public.User = nil
	return File{Name: public.String(), url: address.String(), http: &http.Client{Transport: guard{c}}, client: c}
}

// findChecksum skips other lines, such as the signature around runc's list.
func findChecksum(text, name string) (sum string, ok bool) {
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text) // what cannot be decoded holds no checksum
	text = strings.TrimSpace(text)
	for line := range strings.Lines(text) {
		match := checksumLine.FindStringSubmatch(strings.TrimSpace(line))
		if match != nil && (match[1] == text || path.Base(match[2]) == name) {
			return strings.ToLower(match[1]), true
		}
	}
	return "", false
}

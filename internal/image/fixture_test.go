package image

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// newStore returns a store whose folder does not exist yet.
func newStore(t *testing.T) *Store {
	t.Helper()
	s, err := Open(filepath.Join(t.TempDir(), "images"))
	check(t, err)
	return s
}

// tarOf makes an archive from members written as "file=content", "folder/",
// "symlink->target" or "hardlink=>target".
func tarOf(t *testing.T, members ...string) []byte {
	t.Helper()
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, m := range members {
		header, body := &tar.Header{Mode: 0o4750}, ""
		switch {
		case strings.Contains(m, "->"):
			header.Typeflag = tar.TypeSymlink
			header.Name, header.Linkname, _ = strings.Cut(m, "->")
		case strings.Contains(m, "=>"):
			header.Typeflag = tar.TypeLink
			header.Name, header.Linkname, _ = strings.Cut(m, "=>")
		case strings.HasSuffix(m, "/"):
			header.Typeflag, header.Name = tar.TypeDir, m
		default:
			header.Name, body, _ = strings.Cut(m, "=")
			header.Size = int64(len(body))
		}
		check(t, w.WriteHeader(header))
		_, err := io.WriteString(w, body)
		check(t, err)
	}
	check(t, w.Close())
	return buffer.Bytes()
}

func sourcesOf(archives ...[]byte) []LayerSource {
	var sources []LayerSource
	for _, archive := range archives {
		sources = append(sources, LayerSource{Size: int64(len(archive)), WriteTar: func(w io.Writer) error {
			_, err := w.Write(archive)
			return err
		}})
	}
	return sources
}

func tryPut(t *testing.T, s *Store, name, arch string, labels map[string]string, archives ...[]byte) (Summary, error) {
	w, err := s.NewWriter()
	if err != nil {
		return Summary{}, err
	}
	defer w.Close()
	layers, err := w.AddLayers(t.Context(), sourcesOf(archives...), nil)
	if err != nil {
		return Summary{}, err
	}
	return w.Commit(name, arch, v1.Config{Labels: labels}, layers)
}

func put(t *testing.T, s *Store, name string, archives ...[]byte) Summary {
	t.Helper()
	summary, err := tryPut(t, s, name, "amd64", nil, archives...)
	check(t, err)
	return summary
}

func unpack(t *testing.T, s *Store, name string) *Payload {
	t.Helper()
	p, err := s.Payload(t.Context(), name, "amd64", nil)
	check(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

// contents returns "path=content" for each file, having checked its size and digest.
func contents(t *testing.T, files []File) string {
	t.Helper()
	var lines []string
	for _, f := range files {
		r, err := f.Open()
		check(t, err)
		data, err := io.ReadAll(r)
		check(t, err)
		check(t, r.Close())
		if f.Size != int64(len(data)) || f.SHA256 != fmt.Sprintf("%x", sha256.Sum256(data)) {
			t.Errorf("%+v does not describe %q", f, data)
		}
		lines = append(lines, f.Path+"="+string(data))
	}
	return strings.Join(lines, " ")
}

func wantContents(t *testing.T, files []File, want string) {
	t.Helper()
	if got := contents(t, files); got != want {
		t.Errorf("got files %q, want %q", got, want)
	}
}

// snapshot describes all under dir, so that any write shows.
func snapshot(t *testing.T, dir string) []string {
	t.Helper()
	var lines []string
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			lines = append(lines, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	}))
	return lines
}

// stored counts the blobs, cached files and leftovers.
func stored(t *testing.T, s *Store) int {
	t.Helper()
	count := 0
	for _, dir := range []string{blobsDir + "/sha256", cachedFilesDir, listingsDir, incomingDir} {
		files, err := os.ReadDir(s.path(dir))
		check(t, err)
		count += len(files)
	}
	return count
}

func firstLayerPath(t *testing.T, s *Store, name string) string {
	t.Helper()
	img, err := s.find(name)
	check(t, err)
	return s.blobPath(img.variants[0].manifest.Layers[0].Digest)
}

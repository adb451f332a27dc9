package build

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/download"
)

// embed fetches the container images that the variants want, and adds them to their files.
func (b *builder) embed(ctx context.Context, variants []*variant) error {
	containers := containersOf(variants)
	if len(containers) > 0 {
		cache, err := download.OpenCache(ctx, filepath.Join(b.CacheDir, "downloads"))
		if err != nil {
			return err
		}
		defer cache.Close()
		if err := b.fetch(ctx, containers, cache); err != nil {
			return err
		}
	}
	for _, v := range variants {
		if err := v.embed(containers); err != nil {
			return InputError{err}
		}
	}
	return nil
}

func (v *variant) embed(containers []*container) error {
	var entries []embedded.Entry
	var files []file
	for _, c := range containers {
		p, needed := c.parts[v.arch]
		if !needed {
			continue
		}
		entries = append(entries, embedded.Entry{Name: c.Name, Digest: c.digest})
		for _, manifest := range p.manifests {
			f := fileOf(image.NewFile("", 0o644, manifest))
			f.path = embedded.BlobPath(v1.Hash{Algorithm: "sha256", Hex: f.sha256})
			files = append(files, f)
		}
		for _, blob := range p.blobs {
			files = append(files, file{
				path: embedded.BlobPath(blob.Digest), mode: 0o644, size: blob.Size, sha256: blob.Digest.Hex, origin: blob.Digest.String(),
				open: func() (io.ReadCloser, error) { return c.open(blob) },
			})
		}
	}
	for _, f := range files {
		if _, copied := v.tree.added[f.path]; copied || v.tree.inherited[f.path].SHA256 != f.sha256 {
			if err := v.tree.add(f); err != nil {
				return err
			}
		}
	}
	return v.tree.extendList(entries)
}

func fileOf(f image.File) file {
	return file{path: f.Path, mode: f.Mode, size: f.Size, sha256: f.SHA256, origin: "sha256:" + f.SHA256, open: f.Open}
}

// extendList keeps the entries of a list that was inherited or copied.
func (t *tree) extendList(entries []embedded.Entry) error {
	copied, isCopied := t.added[embedded.ListPath]
	if len(entries) == 0 && !isCopied {
		return nil
	}
	var lists []image.File
	if inherited, ok := t.inherited[embedded.ListPath]; ok {
		lists = append(lists, inherited)
	}
	if isCopied {
		list, err := copied.describe()
		if err != nil {
			return err
		}
		lists = append(lists, list)
	}
	var earlier []embedded.Entry
	for _, list := range lists {
		read, err := embedded.ReadList(list)
		if err != nil {
			return err
		}
		earlier = append(earlier, read...)
	}
	list, err := embedded.NewList(embedded.Merge(earlier, entries))
	if err != nil {
		return err
	}
	return t.add(fileOf(list))
}

// describe returns the file as a payload would have it. Only one that may be a list, a link or a
// manifest keeps its content.
func (f file) describe() (image.File, error) {
	described := image.File{Path: f.path, Mode: f.mode, Size: f.size, SHA256: f.sha256}
	small := f.size <= embedded.MaxManifestSize
	if !small && f.sha256 != "" {
		return described, nil
	}
	r, err := f.open()
	if err != nil {
		return described, err
	}
	defer r.Close()
	if !small {
		digest, _, err := v1.SHA256(r)
		described.SHA256 = digest.Hex
		return described, err
	}
	content, err := io.ReadAll(io.LimitReader(r, f.size))
	whole := image.NewFile(f.path, f.mode, content)
	if path.Base(f.path) != "data" || bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		return whole, err
	}
	described.SHA256 = whole.SHA256
	return described, err
}

// listEmbedded reads the container images as apply will, so that a damaged registry/ folder is
// found now and not in a closed network.
func (b *builder) listEmbedded(variants []*variant) ([]Embedded, error) {
	all := []Embedded{}
	for _, v := range variants {
		files := maps.Clone(v.tree.inherited)
		for name, f := range v.tree.added {
			if !strings.HasPrefix(name, embedded.Dir+"/") {
				continue
			}
			var err error
			if files[name], err = f.describe(); err != nil {
				return nil, fmt.Errorf("read %s: %w", name, err)
			}
		}
		images, err := embedded.Read(&image.Payload{Name: b.Name, Files: slices.Collect(maps.Values(files))})
		if err != nil {
			return nil, err
		}
		for _, img := range images {
			name, digest := img.Name(), img.Digest().String()
			i := slices.IndexFunc(all, func(e Embedded) bool { return e.Name == name && e.Digest == digest })
			if i < 0 {
				i, all = len(all), append(all, Embedded{Name: name, Digest: digest})
			}
			all[i].Platforms = append(all[i].Platforms, "linux/"+v.arch)
		}
	}
	slices.SortStableFunc(all, func(a, b Embedded) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

package image

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	// maxManifests and maxTreeSize bound one image, whose documents are held in memory.
	maxManifests = 256
	maxTreeSize  = 16 << 20
	// attestedAnnotation names the manifest that an attestation in an index is about.
	attestedAnnotation = "vnd.docker.reference.digest"
)

// ErrNoPlatform means that an image lacks a platform that was asked for.
var ErrNoPlatform = errors.New("wrong platform")

// Tree is all that an image consists of, for moving it with its digests intact.
type Tree struct {
	// Manifests has each manifest and index before the index that lists it, so the root is last.
	Manifests []Document
	// Blobs has each configuration and layer once.
	Blobs []v1.Descriptor

	variants      []variant
	documentsSize int64
}

// Document is a manifest or an index, byte for byte.
type Document struct {
	Descriptor v1.Descriptor
	Content    []byte
}

// TreeSource says where a tree is read from, and how much of it.
type TreeSource struct {
	// Open reads a manifest, an index or a configuration. ReadTree checks the content.
	Open func(v1.Descriptor) (io.ReadCloser, error)
	// Keep chooses among the entries of an index. An index that loses one is written anew, so
	// that no tree has holes; the digests of the other entries stay.
	Keep func(entry v1.Descriptor) bool
}

// ForArchitectures is a TreeSource.Keep for Linux on archs, or on any architecture if there are none.
func ForArchitectures(archs []string) func(v1.Descriptor) bool {
	return func(entry v1.Descriptor) bool {
		platform := entry.Platform
		if platform == nil || platform.OS == "" || platform.OS == "unknown" {
			return true
		}
		return platform.OS == linux && (len(archs) == 0 || slices.Contains(archs, platform.Architecture))
	}
}

// ReadTree reads the documents below root, and no layer.
func ReadTree(root v1.Descriptor, source TreeSource) (Tree, error) {
	walk := &treeWalk{TreeSource: source, listed: map[v1.Hash]int64{}}
	if _, _, err := walk.visit(root); err != nil {
		return Tree{}, err
	}
	if len(walk.tree.variants) == 0 {
		if len(walk.passedOver) > 0 {
			return Tree{}, fmt.Errorf("%w: it is only for %s", ErrNoPlatform, strings.Join(walk.passedOver, ", "))
		}
		return Tree{}, errors.New("it holds no image for Linux")
	}
	slices.SortStableFunc(walk.tree.variants, byArch)
	return walk.tree, nil
}

// Root is what the image's name leads to.
func (t Tree) Root() Document { return t.Manifests[len(t.Manifests)-1] }

// DocumentsSize counts the bytes of the manifests and configurations, which the tree holds in memory.
func (t Tree) DocumentsSize() int64 { return t.documentsSize }

// Summary describes the tree as the store would under that name.
func (t Tree) Summary(name string) Summary {
	return storedImage{name: name, digest: t.Root().Descriptor.Digest, variants: t.variants}.summary()
}

// Require returns an ErrNoPlatform unless the tree has each of archs.
func (t Tree) Require(archs []string) error {
	for _, arch := range archs {
		if _, ok := t.Manifest(arch); !ok {
			return fmt.Errorf("%w: it has nothing for %s/%s", ErrNoPlatform, linux, arch)
		}
	}
	return nil
}

// Manifest returns the manifest for an architecture.
func (t Tree) Manifest(arch string) (*v1.Manifest, bool) {
	for _, v := range t.variants {
		if v.arch == arch {
			return v.manifest, true
		}
	}
	return nil, false
}

type treeWalk struct {
	TreeSource
	tree       Tree
	listed     map[v1.Hash]int64
	passedOver []string
	visited    int
}

// visit returns the descriptor that stands for blob in the tree, if any does.
func (w *treeWalk) visit(blob v1.Descriptor) (_ v1.Descriptor, kept bool, err error) {
	if w.visited++; w.visited > maxManifests {
		return blob, false, fmt.Errorf("it has more than %d manifests", maxManifests)
	}
	if !blob.MediaType.IsIndex() && !blob.MediaType.IsImage() {
		return blob, false, fmt.Errorf("%q is not the media type of an OCI or Docker image; build the image again with a current tool", blob.MediaType)
	}
	content, err := w.read(blob)
	if err != nil {
		return blob, false, err
	}
	if blob.MediaType.IsImage() {
		err = w.visitManifest(blob, content)
	} else if content, err = w.visitIndex(blob, content); err == nil {
		blob.Data = nil
		blob.Digest, blob.Size, err = v1.SHA256(bytes.NewReader(content))
	}
	if err != nil || content == nil {
		return blob, false, err
	}
	w.tree.Manifests = append(w.tree.Manifests, Document{Descriptor: bare(blob), Content: content})
	return blob, true, nil
}

func bare(blob v1.Descriptor) v1.Descriptor {
	return v1.Descriptor{MediaType: blob.MediaType, Digest: blob.Digest, Size: blob.Size}
}

// visitIndex returns the index as it is kept, or nil if nothing is left of it.
func (w *treeWalk) visitIndex(blob v1.Descriptor, content []byte) ([]byte, error) {
	index, err := v1.ParseIndexManifest(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("index %s: %w", blob.Digest, err)
	}
	dropped := map[string]bool{}
	for _, entry := range index.Manifests {
		if !w.Keep(entry) {
			dropped[entry.Digest.String()] = true
			if entry.Platform != nil && entry.Annotations[attestedAnnotation] == "" {
				w.passedOver = append(w.passedOver, entry.Platform.String())
			}
		}
	}
	var entries []v1.Descriptor
	for _, entry := range index.Manifests {
		if dropped[entry.Digest.String()] || dropped[entry.Annotations[attestedAnnotation]] {
			continue
		}
		if entry, kept, err := w.visit(entry); err != nil {
			return nil, err
		} else if kept {
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	if slices.EqualFunc(entries, index.Manifests, func(a, b v1.Descriptor) bool { return a.Digest == b.Digest }) {
		return content, nil
	}
	index.Manifests = entries
	var narrowed bytes.Buffer
	err = json.NewEncoder(&narrowed).Encode(index)
	return narrowed.Bytes(), err
}

func (w *treeWalk) visitManifest(blob v1.Descriptor, content []byte) error {
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("manifest %s: %w", blob.Digest, err)
	}
	for _, part := range append([]v1.Descriptor{manifest.Config}, manifest.Layers...) {
		if err := checkDescriptor(part); err != nil {
			return err
		}
		if size, listed := w.listed[part.Digest]; !listed {
			w.listed[part.Digest] = part.Size
			w.tree.Blobs = append(w.tree.Blobs, bare(part))
		} else if size != part.Size {
			return fmt.Errorf("it gives the blob %s two sizes", part.Digest)
		}
	}
	if !manifest.Config.MediaType.IsConfig() {
		return nil
	}
	if content, err = w.read(manifest.Config); err != nil {
		return err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("configuration %s: %w", manifest.Config.Digest, err)
	}
	if config.OS == linux {
		w.tree.variants = append(w.tree.variants, newVariant(blob, manifest, config))
	}
	return nil
}

func checkDescriptor(blob v1.Descriptor) error {
	if blob.Digest.Algorithm != "sha256" || blob.Size < 0 {
		return fmt.Errorf("it lists a blob without a SHA-256 digest and a size (%q)", blob.Digest)
	}
	return nil
}

func (w *treeWalk) read(blob v1.Descriptor) ([]byte, error) {
	if err := checkDescriptor(blob); err != nil {
		return nil, err
	}
	if w.tree.documentsSize += blob.Size; blob.Size > maxDocumentSize || w.tree.documentsSize > maxTreeSize {
		return nil, fmt.Errorf("its manifests and configurations exceed %d MiB each or %d MiB together", maxDocumentSize>>20, maxTreeSize>>20)
	}
	content, err := ReadUpTo(func() (io.ReadCloser, error) { return w.Open(blob) }, blob.Size+1)
	digest, size, _ := v1.SHA256(bytes.NewReader(content)) // reading memory cannot fail
	if err == nil && (digest != blob.Digest || size != blob.Size) {
		err = fmt.Errorf("the document %s does not match its digest and size", blob.Digest)
	}
	return content, err
}

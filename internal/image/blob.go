package image

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// maxDocumentSize bounds the blobs that are read whole: indexes, manifests
	// and configurations. Registries commonly stop at the same size.
	maxDocumentSize = 4 << 20
	bufferSize      = 256 << 10
)

// errDamaged means that a blob is missing or is not what its digest says.
var errDamaged = errors.New("damaged")

// imageError says which image an error is about, and how to cure damage.
func imageError(name string, err error) error {
	if errors.Is(err, errDamaged) {
		return fmt.Errorf("image %s is %w; run `slipway image rm %s` and make it again", name, err, name)
	}
	return fmt.Errorf("image %s: %w", name, err)
}

func (s *Store) blobPath(digest v1.Hash) string {
	return s.path(blobsDir, digest.Algorithm, digest.Hex)
}

// openBlob returns a reader that ends in errDamaged, not io.EOF, if the content
// does not match the digest.
func (s *Store) openBlob(blob v1.Descriptor) (io.ReadCloser, error) {
	hasher, err := v1.Hasher(blob.Digest.Algorithm)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(s.blobPath(blob.Digest))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: blob %s is missing", errDamaged, blob.Digest)
	}
	if err != nil {
		return nil, err
	}
	return &verifier{source: file, Closer: file, hasher: hasher, want: blob.Digest}, nil
}

type verifier struct {
	io.Closer
	source io.Reader
	hasher hash.Hash
	want   v1.Hash
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.source.Read(p)
	v.hasher.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(v.hasher.Sum(nil)) != v.want.Hex {
		err = fmt.Errorf("%w: content does not match the digest %s", errDamaged, v.want)
	}
	return n, err
}

func readDocument[T any](s *Store, blob v1.Descriptor, parse func(io.Reader) (*T, error)) (*T, error) {
	data, err := ReadUpTo(func() (io.ReadCloser, error) { return s.openBlob(blob) }, maxDocumentSize+1)
	if err != nil {
		return nil, err
	}
	if len(data) > maxDocumentSize {
		return nil, fmt.Errorf("%w: document %s is larger than %d MiB", errDamaged, blob.Digest, maxDocumentSize>>20)
	}
	document, err := parse(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%w: document %s: %w", errDamaged, blob.Digest, err)
	}
	return document, nil
}

// writeBlob replaces a blob that is already there, which repairs a damaged one.
func (s *Store) writeBlob(mediaType types.MediaType, fill func(io.Writer) error) (v1.Descriptor, error) {
	blob := v1.Descriptor{MediaType: mediaType}
	err := s.writeFile(func(file io.Writer) (string, error) {
		digester := NewDigester()
		buffered := bufio.NewWriterSize(io.MultiWriter(file, digester), bufferSize)
		if err := fill(buffered); err != nil {
			return "", err
		}
		err := buffered.Flush()
		blob.Digest, blob.Size = digester.Digest(), digester.Size()
		return s.blobPath(blob.Digest), err
	})
	return blob, err
}

func (s *Store) writeDocument(mediaType types.MediaType, document any) (v1.Descriptor, error) {
	return s.writeBlob(mediaType, func(w io.Writer) error { return json.NewEncoder(w).Encode(document) })
}

// Digester is a writer that works out the digest and size of a blob.
type Digester struct {
	hasher hash.Hash
	size   int64
}

// NewDigester returns a Digester for SHA-256.
func NewDigester() *Digester { return &Digester{hasher: sha256.New()} }

func (d *Digester) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	return d.hasher.Write(p)
}

// Digest names what has been written.
func (d *Digester) Digest() v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(d.hasher.Sum(nil))}
}

// Size counts what has been written.
func (d *Digester) Size() int64 { return d.size }

package embedded

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image/testdata/tarscript"
)

// describeArchive gives the names and digests, having checked each blob against its own.
func describeArchive(t *testing.T, content []byte) (string, error) {
	archive, err := SpoolArchive(t.Context(), bytes.NewReader(content))
	if err != nil {
		return "", err
	}
	defer archive.Close()
	var text string
	for _, img := range archive.Images {
		if len(img.Manifests) == 0 {
			t.Fatalf("%+v has no manifest", img)
		}
		text += fmt.Sprintln(img.Host, img.Repository, img.Tag)
		for _, blob := range slices.Concat(img.Manifests, img.Blobs) {
			reader, err := blob.Open()
			if err != nil {
				t.Fatal(err)
			}
			if digest, size, err := v1.SHA256(reader); err != nil || digest != blob.Digest || size != blob.Size {
				t.Fatalf("%s of %d bytes reads as %s of %d (%v)", blob.Digest, blob.Size, digest, size, err)
			}
			text += fmt.Sprintln(blob.Digest)
		}
	}
	return text, nil
}

// An archive gives blobs that match their digests, and the same ones each time.
func FuzzArchive(f *testing.F) {
	for _, script := range []string{tarscript.Docker, tarscript.OCI} {
		f.Add([]byte(script), true)
		f.Add(tarscript.Pack(script), false)
	}
	f.Add([]byte(tarscript.Docker+"\nb/layer.tar->c\nb/c->d\nb/d->../blobs/sha256/@0"), true)
	f.Add(tarscript.Sparse("layer.tar", 1<<20), false)
	f.Fuzz(func(t *testing.T, content []byte, isScript bool) {
		if isScript {
			content = tarscript.Pack(string(content))
		}
		first, firstErr := describeArchive(t, content)
		if second, err := describeArchive(t, content); second != first {
			t.Errorf("first %q (%v), and then %q (%v)", first, firstErr, second, err)
		}
	})
}

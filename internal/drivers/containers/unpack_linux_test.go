package containers

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/infratest"
)

// unpack runs unpack.sh on the first bytes of the archive, or on all of it if length is negative.
func unpack(t *testing.T, files []infra.File, length int) error {
	t.Helper()
	var archive bytes.Buffer
	check(t, writeStaged(&archive, files))
	if length >= 0 {
		archive.Truncate(length)
	}
	cmd := infra.Script("unpack", unpackScript)
	for _, file := range files {
		cmd.Argv = append(cmd.Argv, file.Path)
	}
	cmd.Stdin = &archive
	return infratest.Here{}.Run(t.Context(), cmd)
}

func TestFilesArriveWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	content := []byte(strings.Repeat("new", 400))
	files := []infra.File{infra.NewFile(dir+"/old", 0o755, content), infra.NewFile(dir+"/a folder/.$(false) *", 0o600, content)}
	check(t, os.WriteFile(files[0].Path, []byte("old"), 0o600))

	// Each file takes at least four blocks of the archive.
	for length := 0; length < 8*512; length += 256 {
		err := unpack(t, files, length)
		if old, _ := os.ReadFile(files[0].Path); err == nil || string(old) != "old" {
			t.Fatalf("with %d bytes: %v, and the file has %d bytes", length, err, len(old))
		}
	}

	check(t, unpack(t, files, -1))
	for _, file := range files {
		got, err := os.ReadFile(file.Path)
		check(t, err)
		info, err := os.Stat(file.Path)
		check(t, err)
		if _, err := os.Stat(infra.StagedPath(file)); err == nil || !bytes.Equal(got, content) || info.Mode() != file.Mode {
			t.Errorf("%s: mode %s, %d bytes, staged copy: %v", file.Path, info.Mode(), len(got), err)
		}
	}
}

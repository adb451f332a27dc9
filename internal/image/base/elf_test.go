package base

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestReadObject(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program")
	parse := func(data []byte) (*object, error) {
		check(t, os.WriteFile(path, data, 0o600))
		file, err := statFile(path)
		check(t, err)
		return readObject(file)
	}
	needs := []string{"liba.so.1", "libb.so.2"}
	whole := elfFile(t, elf.EM_AARCH64, testLoader, needs...)
	o, err := parse(whole)
	check(t, err)
	if o.arch != "arm64" || o.loader != testLoader || !slices.Equal(o.libraries, needs) {
		t.Errorf("got %+v", o)
	}

	for length := range whole {
		want := errCutShort
		if length < len(elf.ELFMAG) {
			want = errNotELF
		}
		if _, err := parse(whole[:length]); !errors.Is(err, want) {
			t.Errorf("cut to %d bytes: got %v, want %v", length, err, want)
		}
	}
}

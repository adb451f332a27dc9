package base

import (
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image"
)

const (
	keepalived = "keepalived"
	// KeepalivedProgram starts keepalived, which a base may lack.
	KeepalivedProgram = "bin/" + keepalived
	// keepalivedLibraries are apart from the other tools', since few nodes need them.
	keepalivedLibraries = "lib/" + keepalived
)

// HasKeepalived reports whether the base has the program behind api.floatingIP. Without a version
// for it, a bin/keepalived is one of the user's own files.
func (b *Base) HasKeepalived() bool { return b.Versions.Keepalived != "" }

// IsKeepalivedFile reports whether a path is one of keepalived's, in a base that has it.
func IsKeepalivedFile(path string) bool {
	return path == KeepalivedProgram || path == "tools/"+keepalived || strings.HasPrefix(path, "tools/"+keepalivedLibraries+"/")
}

// Keepalived returns the files that keepalived needs, if the base has it.
func (b *Base) Keepalived() []image.File {
	return slices.DeleteFunc(slices.Clone(b.Files), func(file image.File) bool { return !b.HasKeepalived() || !IsKeepalivedFile(file.Path) })
}

package base

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
)

// ProgramImage is a container image around one program.
type ProgramImage struct {
	Ref, Arch string
	// Write writes it as an OCI archive.
	Write func(io.Writer) error
}

// ImageOfProgram assembles one as for a base's system images, from a folder's bin/ and what the program needs of its lib/.
func ImageOfProgram(dir, program, tag string) (ProgramImage, error) {
	f, name := newFolder(dir), "bin/"+program
	f.addDir("lib")
	f.problems = nil // a static program needs none, and what another one lacks is told below
	f.addDir("bin")
	neededBy := map[string][]string{}
	if _, found := f.files[name]; !found {
		f.problemf("%s is missing", name)
	} else if f.inspect(name, true) != nil {
		f.inspectNeeds(name, neededBy)
	}
	for _, library := range slices.Sorted(maps.Keys(neededBy)) {
		f.problemf("%s is missing; it is needed by %s", library, strings.Join(neededBy[library], ", "))
	}
	if f.checkArchitecture(); len(f.problems) > 0 {
		return ProgramImage{}, errors.New(strings.Join(f.problems, "; "))
	}
	made, err := f.taggedImage(program, tag, f.sharedLayer([]string{name}))
	return ProgramImage{Ref: made.record.Ref, Arch: f.arch, Write: made.layout.write}, err
}

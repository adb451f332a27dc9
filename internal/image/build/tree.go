package build

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/build/kubefile"
)

// file is one that a build adds to an image.
type file struct {
	path string
	mode fs.FileMode
	size int64
	// sha256 is empty for a file of the context.
	sha256 string
	// origin is the same for two files only if their content is.
	origin string
	open   func() (io.ReadCloser, error)
}

// tree is the files of the image for one architecture.
type tree struct {
	inherited map[string]image.File
	added     map[string]file
	dirs      map[string]bool
}

func newTree(inherited []image.File) *tree {
	t := &tree{inherited: map[string]image.File{}, added: map[string]file{}, dirs: map[string]bool{".": true}}
	for _, f := range inherited {
		t.inherited[f.Path] = f
		for dir := path.Dir(f.Path); !t.dirs[dir]; dir = path.Dir(dir) {
			t.dirs[dir] = true
		}
	}
	return t
}

func (t *tree) makeDir(name string) error {
	for dir := name; !t.dirs[dir]; dir = path.Dir(dir) {
		_, inherited := t.inherited[dir]
		if _, added := t.added[dir]; added || inherited {
			return fmt.Errorf("%s is a file in the image, and cannot become a folder", dir)
		}
		t.dirs[dir] = true
	}
	return nil
}

func (t *tree) add(f file) error {
	switch {
	case t.dirs[f.path]:
		return fmt.Errorf("%s is a folder in the image, and cannot become a file", f.path)
	// In a layer, such a name removes another file.
	case strings.Contains("/"+f.path, "/.wh."):
		return fmt.Errorf("%s cannot be in an image, where no name may start with .wh.: rename it", f.path)
	case !utf8.ValidString(f.path) || strings.ContainsAny(f.path, "\\\x00"):
		return fmt.Errorf("%q cannot be in an image, whose paths are UTF-8 without backslashes: rename it", f.path)
	}
	err := t.makeDir(path.Dir(f.path))
	t.added[f.path] = f
	return err
}

// source is one file or folder that COPY names.
type source struct {
	listing
	path string
}

// copy follows Docker: a folder stands for what is in it, and a file goes into the destination if
// that is a folder or ends in a slash.
func (t *tree) copy(from *folder, step kubefile.Copy) error {
	var sources []source
	for _, pattern := range step.Sources {
		found, err := from.sources(pattern)
		if err != nil {
			return err
		}
		sources = append(sources, found...)
	}
	destination := fromRoot(step.Destination)
	intoDir := t.dirs[destination] || strings.HasSuffix(step.Destination, "/") || path.Base(step.Destination) == "."
	if len(sources) > 1 && !intoDir {
		return fmt.Errorf("several sources need a folder: write %s/", step.Destination)
	}
	for _, s := range sources {
		moved := func(name string) string {
			switch {
			case len(s.dirs) > 0 && s.path == ".":
				return path.Join(destination, name)
			case len(s.dirs) > 0:
				return path.Join(destination, name[len(s.path):])
			case intoDir:
				return path.Join(destination, path.Base(name))
			}
			return destination
		}
		for _, dir := range s.dirs {
			if err := t.makeDir(moved(dir)); err != nil {
				return err
			}
		}
		for _, f := range s.files {
			if f.path = moved(f.path); step.Mode != nil {
				f.mode = *step.Mode
			}
			if err := t.add(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func fromRoot(name string) string { return path.Join(".", path.Clean("/"+name)) }

func (f *folder) sources(written string) ([]source, error) {
	if slices.Contains(strings.Split(strings.ReplaceAll(path.Clean(written), `\`, "/"), "/"), "..") {
		return nil, fmt.Errorf("%s is outside the context", written)
	}
	matches, err := f.glob(fromRoot(written))
	if err != nil {
		return nil, err
	}
	var sources []source
	hidden := false
	for _, name := range matches {
		found, err := f.find(name)
		if err != nil {
			return nil, err
		}
		if found.size() > 0 {
			sources = append(sources, source{listing: found, path: name})
		} else if _, err := f.root.Lstat(name); err == nil {
			hidden = true
		}
	}
	switch {
	// sealos makes this folder during a build, so its Kubefiles copy one that is not there.
	case len(sources) > 0 || strings.TrimSuffix(fromRoot(written), "/*") == embedded.Dir:
		return sources, nil
	case hidden:
		return nil, fmt.Errorf("%s is left out by %s", written, dockerIgnore)
	}
	return nil, fmt.Errorf("%s is not in the context, %s", written, f.dir)
}

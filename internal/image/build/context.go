package build

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/slipway/slipway/internal/image/build/scan"
)

const (
	dockerIgnore = ".dockerignore"
	maxEntries   = 200_000
)

// folder is the build's context. Every read goes through root, which cannot leave it.
type folder struct {
	// dir is absolute, and has no links in it.
	dir     string
	root    *os.Root
	ignored *patternmatcher.PatternMatcher
}

func openFolder(dir string) (_ *folder, err error) {
	f := &folder{ignored: &patternmatcher.PatternMatcher{}}
	if f.dir, err = filepath.Abs(dir); err == nil {
		f.dir, err = filepath.EvalSymlinks(f.dir)
	}
	if err == nil {
		f.root, err = os.OpenRoot(f.dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the context must be a folder: %w", err)
	}
	if err := f.readIgnored(); err != nil {
		f.root.Close()
		return nil, fmt.Errorf("%s: %w", dockerIgnore, err)
	}
	return f, nil
}

func (f *folder) readIgnored() error {
	content, err := f.text(dockerIgnore)
	if err != nil {
		return err
	}
	patterns, err := ignorefile.ReadAll(strings.NewReader(content))
	if err != nil {
		return err
	}
	f.ignored, err = patternmatcher.New(patterns)
	return err
}

// whole is the folder without its .dockerignore.
func (f *folder) whole() *folder {
	return &folder{dir: f.dir, root: f.root, ignored: &patternmatcher.PatternMatcher{}}
}

// text returns nothing for a file that is absent.
func (f *folder) text(name string) (string, error) {
	found, err := f.whole().find(name)
	if err != nil || len(found.files) == 0 {
		return "", err
	}
	if len(found.dirs) > 0 {
		return "", errors.New("it is a folder")
	}
	return scan.File{Size: found.files[0].size, Open: found.files[0].open}.Text()
}

// listing is what lies at or below a path of the context, in order. Both lists are empty for a
// path that is absent or ignored, and dirs is empty for a file.
type listing struct {
	files []file
	dirs  []string
}

func (l listing) size() int { return len(l.files) + len(l.dirs) }

// find lists a link as what it leads to.
func (f *folder) find(name string) (listing, error) {
	var found listing
	if _, err := os.Lstat(filepath.Join(f.dir, name)); errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	return found, f.walk(&found, name, name, true, nil)
}

// walk lists the entry at place under the given name, which differs behind a link.
func (f *folder) walk(found *listing, name, place string, mayBeLink bool, parents []string) error {
	ignored, err := f.isIgnored(name, place)
	// A ! pattern may bring back something below an ignored folder, but not behind an ignored link.
	if err != nil || ignored && (!f.ignored.Exclusions() || mayBeLink && parents != nil) {
		return err
	}
	if mayBeLink {
		place, err = f.resolve(name, place)
	}
	if mayBeLink && err == nil {
		ignored, err = f.isIgnored(name, place)
	}
	var info fs.FileInfo
	if err == nil {
		info, err = f.root.Stat(place)
	}
	switch isDir := info != nil && info.IsDir(); {
	case ignored && !isDir:
		return nil
	case err != nil:
		return err
	case found.size() > maxEntries:
		return fmt.Errorf("the context has more than %d files and folders: leave some out with %s", maxEntries, dockerIgnore)
	case info.Mode().IsRegular():
		found.files = append(found.files, f.file(name, place, info))
		return nil
	case !isDir:
		return fmt.Errorf("%s is neither a file nor a folder: leave it out with %s", name, dockerIgnore)
	case slices.Contains(parents, place):
		return fmt.Errorf("the link %s leads to a folder that holds it: leave it out with %s", name, dockerIgnore)
	}

	entries, err := fs.ReadDir(f.root.FS(), place)
	if err != nil && !ignored {
		return err
	}
	before := found.size()
	for _, entry := range entries {
		isLink := entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0
		if err := f.walk(found, path.Join(name, entry.Name()), path.Join(place, entry.Name()), isLink, append(parents, place)); err != nil {
			return err
		}
	}
	// An ignored folder is there only for what a ! pattern brings back.
	if !ignored || found.size() > before {
		found.dirs = append(found.dirs, name)
	}
	return nil
}

// isIgnored takes both paths, so that no link brings back a file that was left out.
func (f *folder) isIgnored(name, place string) (bool, error) {
	for _, each := range slices.Compact([]string{name, place}) {
		if ignored, err := f.ignored.MatchesOrParentMatches(each); each != "." && (ignored || err != nil) {
			return ignored, err
		}
	}
	return false, nil
}

func (f *folder) resolve(name, place string) (string, error) {
	target, err := filepath.EvalSymlinks(filepath.Join(f.dir, place))
	if err != nil {
		return "", fmt.Errorf("%s cannot be followed (%w): fix it, or leave it out with %s", name, err, dockerIgnore)
	}
	within, err := filepath.Rel(f.dir, target)
	if err != nil || !filepath.IsLocal(within) {
		return "", fmt.Errorf("%s leads outside the context by a link: put a copy there, or leave it out with %s", name, dockerIgnore)
	}
	return filepath.ToSlash(within), nil
}

// imageMode keeps only the owner's right to execute, which no usual umask changes. Windows has no
// such right, so there any file may be a program.
func imageMode(mode fs.FileMode, system string) fs.FileMode {
	if mode&0o100 != 0 || system == "windows" {
		return 0o755
	}
	return 0o644
}

func (f *folder) file(name, place string, info fs.FileInfo) file {
	mode := imageMode(info.Mode(), runtime.GOOS)
	return file{path: name, mode: mode, size: info.Size(), origin: place, open: func() (io.ReadCloser, error) { return f.root.Open(place) }}
}

// glob returns the paths that match, ignored ones included.
func (f *folder) glob(pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}, nil
	}
	matches, err := fs.Glob(f.root.FS(), pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	return matches, nil
}

package image

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
	// maxLinkHops is Linux's own limit, which ends loops of links.
	maxLinkHops = 40
	maxFiles    = 1_000_000
)

var errTooManyFiles = fmt.Errorf("it has more than %d files", maxFiles)

// node is a file, folder or link of the flattened image. The tree lives only in
// memory: no path from an image is ever used on disk.
type node struct {
	kind     entryKind
	parent   *node
	children map[string]*node // of a folder
	target   string           // of a symbolic link
	file     File             // of a file, less its path
}

func newDir() *node { return &node{kind: kindDir, children: map[string]*node{}} }

// flatten lays the layers over each other.
func (s *Store) flatten(ctx context.Context, layers []v1.Descriptor, list lister) (*node, error) {
	found, err := list(ctx, layers)
	if err != nil {
		return nil, err
	}
	root := newDir()
	for _, layer := range layers {
		if err := root.apply(&layerSource{store: s, blob: layer}, found[layer.Digest]); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// apply lays a layer over the tree at root.
func (root *node) apply(layer *layerSource, entries listing) error {
	// Whiteouts hide only what lower layers have, wherever they stand in this one.
	for _, e := range entries {
		dir, name := path.Split(e.Path)
		hidden, isWhiteout := strings.CutPrefix(name, whiteoutPrefix)
		if !isWhiteout {
			continue
		}
		if parent := root.lookUp(dir); parent != nil && name == opaqueWhiteout {
			clear(parent.children)
		} else if parent != nil {
			delete(parent.children, hidden)
		}
	}

	for i, e := range entries {
		if e.Path == "." || strings.Contains("/"+e.Path, "/"+whiteoutPrefix) {
			continue
		}
		added := node{kind: e.Kind, target: e.Target}
		switch e.Kind {
		case kindDir:
			root.makeDirs(e.Path)
			continue
		case kindFile:
			added.file = File{Mode: e.Mode, Size: e.Size, SHA256: e.SHA256, layer: layer, member: i}
		case kindHardLink:
			original := root.lookUp(e.Target)
			if original == nil || original.kind == kindDir {
				return fmt.Errorf("%q is a hard link to %q, which is not a file of the image", e.Path, e.Target)
			}
			added = *original
		}
		dir, name := path.Split(e.Path)
		added.parent = root.makeDirs(dir)
		added.file.Overlaid = added.parent.children[name] != nil
		added.parent.children[name] = &added
	}
	return nil
}

func splitPath(p string) []string {
	return strings.FieldsFunc(p, func(r rune) bool { return r == '/' })
}

// lookUp follows no links. It returns nil for what is absent.
func (root *node) lookUp(p string) *node {
	n := root
	for _, name := range splitPath(p) {
		if n = n.children[name]; n == nil {
			return nil
		}
	}
	return n
}

// makeDirs replaces whatever is in the way, as an upper layer's folder does.
func (root *node) makeDirs(p string) *node {
	dir := root
	for _, name := range splitPath(p) {
		child := dir.children[name]
		if child == nil || child.kind != kindDir {
			child = newDir()
			child.parent, dir.children[name] = dir, child
		}
		dir = child
	}
	return dir
}

// resolve follows a symbolic link, with the image as the root of the file
// system. It returns nil if the link leads nowhere.
func (root *node) resolve(link *node) (n *node, escapes bool) {
	var rest []string
	n = link
	for hops := 0; n != nil; {
		if n.kind == kindSymlink {
			if hops++; hops > maxLinkHops || n.target == "" {
				return nil, false
			}
			rest = append(splitPath(n.target), rest...)
			if path.IsAbs(n.target) {
				n = root
			} else {
				n = n.parent
			}
		}
		if len(rest) == 0 {
			break
		}
		switch name := rest[0]; {
		case name == ".." && n == root:
			return nil, true
		case name == "..":
			n = n.parent
		case name != ".":
			n = n.children[name]
		}
		rest = rest[1:]
	}
	return n, false
}

// files lists the tree in order of path. A link stands for what it points at,
// so users of a payload meet only regular files.
func (root *node) files() ([]File, error) {
	files := []File{}
	visited := 0
	var walk func(dir *node, prefix string, viaLink bool) error
	walk = func(dir *node, prefix string, viaLink bool) error {
		for name, child := range dir.children {
			if visited++; visited > maxFiles {
				return errTooManyFiles
			}
			n, escapes := root.resolve(child)
			isLink := child.kind == kindSymlink
			switch {
			case escapes:
				return fmt.Errorf("the link %q to %q leads outside the image", prefix+name, child.target)
			case n == nil:
			case n.kind == kindFile:
				file := n.file
				file.Path, file.Overlaid = prefix+name, file.Overlaid || child.file.Overlaid
				files = append(files, file)
			// One link to a folder in a path is enough for real images, and cannot loop.
			case n.kind == kindDir && (!viaLink || !isLink):
				if err := walk(n, prefix+name+"/", viaLink || isLink); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := walk(root, "", false); err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return files, nil
}

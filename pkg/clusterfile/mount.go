package clusterfile

import (
	"fmt"
	"path"
	"strings"
)

// Mount is a file or folder of the engine's machine that a container node sees.
type Mount struct {
	Source   string // an absolute path on the engine's machine
	Target   string // an absolute path in the node
	ReadOnly bool
}

// String returns the mount as host:container[:ro].
func (m Mount) String() string {
	if m.ReadOnly {
		return m.Source + ":" + m.Target + ":ro"
	}
	return m.Source + ":" + m.Target
}

// parse reads from the right, because the host path may have a drive letter.
func (m *Mount) parse(text string) error {
	paths, readOnly := strings.CutSuffix(text, ":ro")
	if !readOnly {
		paths = strings.TrimSuffix(paths, ":rw")
	}
	source, target, _ := cutLast(paths, ":")
	switch {
	case strings.ContainsRune(text, 0):
		return errNUL
	case source == "" || !path.IsAbs(target) || strings.Contains(windowsRoot.ReplaceAllString(source, ""), ":/"):
		return fmt.Errorf("%s must be host:container or host:container:ro, and the container path must start with /", quote(text))
	case windowsRoot.MatchString(paths) && len(source) == 1:
		return fmt.Errorf("%s looks like one Windows path; add the container path, or write ./%s for a folder of that name", quote(text), source)
	case path.Clean(target) == "/":
		return fmt.Errorf("%s would hide the whole node; choose a folder below /", quote(text))
	}
	*m = Mount{Source: source, Target: path.Clean(target), ReadOnly: readOnly}
	return nil
}

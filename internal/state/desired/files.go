package desired

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// maxCopies bounds spec.files, each of which every run looks at on every node.
const maxCopies = 1000

// Copy is one of the user's files, and the nodes that get it.
type Copy struct {
	infradriver.File
	Scope clusterfile.Scope
}

// ReadCopies lists and hashes the files that the entries of spec.files stand for.
func ReadCopies(entries []clusterfile.File) ([]Copy, error) {
	var copies []Copy
	var problems []error
	for _, entry := range entries {
		err := walkCopies(entry, func(source, target string) error {
			if len(copies) == maxCopies {
				return fmt.Errorf("there are more than %d files in all: put them into a patch image", maxCopies)
			}
			file, err := localFile(source, target, fs.FileMode(entry.Mode))
			copies = append(copies, Copy{file, entry.Scope})
			return err
		})
		if err != nil {
			problems = append(problems, fmt.Errorf("spec.files: %w", err))
		}
	}
	return copies, errors.Join(problems...)
}

func walkCopies(entry clusterfile.File, visit func(source, target string) error) error {
	info, err := os.Stat(entry.From)
	switch {
	case err != nil:
		return err
	case !info.IsDir() && strings.HasSuffix(entry.To, "/"):
		return visit(entry.From, path.Join(entry.To, filepath.Base(entry.From)))
	case !info.IsDir():
		return visit(entry.From, entry.To)
	}
	return fs.WalkDir(os.DirFS(entry.From), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("in %s: %w", entry.From, err)
		} else if found.IsDir() {
			return nil
		}
		return visit(filepath.Join(entry.From, filepath.FromSlash(name)), path.Join(entry.To, name))
	})
}

func localFile(source, target string, mode fs.FileMode) (infradriver.File, error) {
	var file infradriver.File
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return file, err
	case !info.Mode().IsRegular():
		return file, fmt.Errorf("%s is neither a file nor a link to one", source)
	case strings.ContainsFunc(target, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }):
		return file, fmt.Errorf("%q has a control character or a backslash in it: rename it", target)
	case target == "/etc/hosts":
		return file, errors.New("Slipway keeps lines of its own in /etc/hosts: use hostAliases") //nolint:staticcheck // a name
	case written(target):
		return file, fmt.Errorf("%s is written by Slipway or kubeadm: choose another path", target)
	case mode == 0 && info.Mode()&0o100 != 0:
		mode = 0o755
	case mode == 0:
		mode = 0o644
	}
	return command.LocalFile(source, target, mode)
}

// written reports whether something other than Bootstrap writes a path, and would fight over it.
func written(target string) bool {
	for _, folder := range []string{install.ConfigDir, install.StateDir} {
		if strings.HasPrefix(target+"/", folder+"/") {
			return true
		}
	}
	name, inKubernetes := strings.CutPrefix(target, pki.Dir+"/")
	// With an external etcd, its files are the user's to bring.
	return target == install.KubeletConfig || target == snapshot.KubeletConf || (inKubernetes && !strings.Contains(name, "etcd") &&
		slices.Contains(pki.Paths(), name))
}

// CopiesFor returns the files that a node gets. Of two for one path, the later wins.
func (c *Cluster) CopiesFor(node *snapshot.Node) []infradriver.File {
	var files []infradriver.File
	at := map[string]int{}
	for _, each := range c.Copies {
		if !each.Scope.Includes(node.Host, node.Name) {
			continue
		}
		if i, listed := at[each.Path]; listed {
			files[i] = each.File
		} else {
			at[each.Path], files = len(files), append(files, each.File)
		}
	}
	return files
}

// CopyAt returns the content that spec.files has for a path, or nil.
func (c *Cluster) CopyAt(path string) ([]byte, error) {
	for _, each := range slices.Backward(c.Copies) {
		if each.Path == path {
			return readAll(each.Open)
		}
	}
	return nil, nil
}

func readAll(open func() (io.ReadCloser, error)) ([]byte, error) {
	reader, err := open()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(reader)
	return content, errors.Join(err, reader.Close())
}

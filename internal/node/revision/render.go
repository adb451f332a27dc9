package revision

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed render.sh
var renderScript string

// Change is a file that must get other content.
type Change struct {
	Path string
	// Now is nil if the node lacks the file. Old is what it held before this or an earlier run changed it.
	Old, Now, Next []byte
}

// Rendering is the files that kubeadm writes for a node, as they are and as they should be.
type Rendering struct{ now, next map[string][]byte }

// Render has the node's kubeadm run with args on a configuration, and changes nothing.
func Render(ctx context.Context, node infradriver.Node, config []byte, args ...string) (*Rendering, error) {
	cmd := infradriver.Script("render-with-kubeadm", renderScript, args...)
	cmd.Argv = append([]string{"unshare", "--mount", "--propagation", "private"}, cmd.Argv...)
	cmd.Stdin = bytes.NewReader(config)
	output, err := command.Output(ctx, node, cmd)
	if err != nil {
		return nil, err
	}
	return parseRendering(output)
}

// Current returns the node's files as they are, with no Next.
func Current(ctx context.Context, node infradriver.Node) (*Rendering, error) {
	return Render(ctx, node, nil)
}

func parseRendering(output string) (*Rendering, error) {
	r := &Rendering{now: map[string][]byte{}, next: map[string][]byte{}}
	for line := range strings.Lines(output) {
		var when, encoded, file string
		_, err := fmt.Sscan(line, &when, &encoded, &file)
		var content []byte
		if err == nil {
			content, err = base64.StdEncoding.DecodeString(encoded)
		}
		if err != nil {
			return nil, fmt.Errorf("read what kubeadm has rendered: %w", err)
		}
		if when == "now" {
			r.now[file] = content
		} else {
			r.next[file] = content
		}
	}
	if etcd := staticpod.Etcd.Manifest(); r.next[etcd] != nil {
		r.next[etcd] = keepMembership(r.next[etcd], r.Pod(staticpod.Etcd).Old)
	}
	return r, nil
}

// OnlyProtect makes etcd's protection the only change, but for putting withdrawn pods back.
func (r *Rendering) OnlyProtect() {
	r.next = maps.Clone(r.now)
	r.next[staticpod.APIServer.Manifest()] = r.Pod(staticpod.APIServer).last()
	r.next[staticpod.Etcd.Manifest()] = Protect(r.Pod(staticpod.Etcd).last())
}

// last is the content that the file has, or had when it was withdrawn.
func (c Change) last() []byte {
	if c.Now != nil {
		return c.Now
	}
	return c.Old
}

// PutOffProtection leaves etcd's manifest as it is, if its protection would be the only change to it.
func (r *Rendering) PutOffProtection() {
	if etcd := r.Pod(staticpod.Etcd); etcd.Differs() && bytes.Equal(Protect(etcd.Now), etcd.Next) {
		r.next[etcd.Path] = etcd.Now
	}
}

// Pod returns the pod's manifest. It has no Next on a node that does not run the pod.
func (r *Rendering) Pod(pod staticpod.Pod) Change {
	change := r.file(pod.Manifest())
	if old, found := r.now[Withdrawn(pod)]; found {
		change.Old = old
	}
	return change
}

// Kubelet returns those of kubelet's files that differ.
func (r *Rendering) Kubelet() []Change {
	var changes []Change
	for _, file := range kubeletFiles() {
		if change := r.file(file); change.Differs() {
			changes = append(changes, change)
		}
	}
	return changes
}

func kubeletFiles() []string {
	return []string{"/var/lib/kubelet/instance-config.yaml", "/var/lib/kubelet/kubeadm-flags.env", "/var/lib/kubelet/config.yaml"}
}

func (r *Rendering) file(path string) Change {
	return Change{path, r.now[path], r.now[path], r.next[path]}
}

// Differs reports whether the file must be written.
func (c Change) Differs() bool { return c.Next != nil && !bytes.Equal(c.Now, c.Next) }

// Forward returns the files that make the changes.
func Forward(changes ...Change) []infradriver.File {
	var files []infradriver.File
	for _, change := range changes {
		files = append(files, change.with(change.Next))
	}
	return files
}

// Back returns the files that undo the changes, as far as there was something before.
func Back(changes ...Change) []infradriver.File {
	var files []infradriver.File
	for _, change := range changes {
		if change.Old != nil {
			files = append(files, change.with(change.Old))
		}
	}
	return files
}

// with uses kubeadm's modes.
func (c Change) with(content []byte) infradriver.File {
	if path.Base(path.Dir(c.Path)) == "manifests" {
		return infradriver.NewFile(c.Path, 0o600, content)
	}
	return infradriver.NewFile(c.Path, 0o644, content)
}

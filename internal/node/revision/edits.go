package revision

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/pkg/infradriver"
)

// EditedDir keeps the files that a person had edited and a turn has replaced.
const EditedDir = install.ConfigDir + "/edited"

// Digests identifies, by path, each content that Slipway may have given a file.
type Digests map[string][]string

// unknown stands in Digests for a content that cannot be told any more.
const unknown = "unknown"

// Edit is a file or an object with other content than Slipway gave it.
type Edit struct {
	// Name is a file's path, or ends in a slash and an object's name.
	Name    string
	Content []byte
	// Certain is false if what Slipway wrote is not known.
	Certain bool
}

// Kept is where the content is kept. It follows from the content, so a plan can name it, a repeated
// turn finds the same, and no other edit takes it.
func (e Edit) Kept() string {
	sum := sha256.Sum256(e.Content)
	return path.Join(EditedDir, fmt.Sprintf("%s.%x", path.Base(e.Name), sum[:6]))
}

// File is the copy to keep.
func (e Edit) File() infradriver.File { return infradriver.NewFile(e.Kept(), 0o600, e.Content) }

// digestOf leaves etcd's membership out, which no rendering replaces.
func digestOf(file string, content []byte) string {
	if file == staticpod.Etcd.Manifest() {
		content = WithMembership(content, "any")
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(content))
}

// Digests are those of the files as they should be.
func (r *Rendering) Digests() Digests {
	digests := Digests{}
	for file, content := range r.next {
		digests[file] = []string{digestOf(file, content)}
	}
	return digests
}

// Baseline is Digests for a rendering of the settings that the node runs. It leaves out a static pod
// whose only differences may come from changes to the host since.
func (r *Rendering) Baseline() Digests {
	digests := r.Digests()
	maps.DeleteFunc(digests, func(file string, _ []string) bool { return differsByHost(r.now[file], r.next[file]) })
	return digests
}

// differsByHost knows what kubeadm takes from the host: its proxy variables, and those of the
// folders for CA certificates and volume plugins that exist.
func differsByHost(a, b []byte) bool {
	first, second := podOf(a), podOf(b)
	if first == nil || second == nil || reflect.DeepEqual(first, second) {
		return false
	}
	ofHost := func(volume string) bool {
		return strings.HasSuffix(volume, "ca-certificates") || strings.HasPrefix(volume, "etc-pki") || volume == "flexvolume-dir"
	}
	for _, pod := range []*corev1.Pod{first, second} {
		container := &pod.Spec.Containers[0]
		container.Env = without(container.Env, func(v corev1.EnvVar) bool { return strings.HasSuffix(strings.ToLower(v.Name), "_proxy") })
		container.VolumeMounts = without(container.VolumeMounts, func(m corev1.VolumeMount) bool { return ofHost(m.Name) })
		pod.Spec.Volumes = without(pod.Spec.Volumes, func(v corev1.Volume) bool { return ofHost(v.Name) })
	}
	return reflect.DeepEqual(first, second)
}

// without returns nil for a list that it has emptied.
func without[T any](list []T, unwanted func(T) bool) []T {
	return append([]T(nil), slices.DeleteFunc(list, unwanted)...)
}

// With returns the digests of a node whose files may be of d or of next.
func (d Digests) With(next Digests) Digests {
	both := Digests{}
	maps.Copy(both, d)
	for file, digests := range next {
		if both[file] == nil {
			both[file] = []string{unknown}
		}
		both[file] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(both[file], digests))))
	}
	return both
}

// Edits returns those of the manifests, and of kubelet's files, whose content is neither in written
// nor what it should be. resumed also counts the static pods that an earlier run has withdrawn.
func (r *Rendering) Edits(written Digests, manifests []string, resumed bool) []Edit {
	var edits []Edit
	for _, file := range slices.Concat(manifests, kubeletFiles()) {
		contents := [][]byte{r.now[file]}
		if resumed {
			contents = append(contents, r.now[path.Join(WithdrawnDir, path.Base(file))])
		}
		for _, content := range slices.CompactFunc(contents, bytes.Equal) {
			digest, known := digestOf(file, content), written[file]
			stays := len(r.next) > 0 && (r.next[file] == nil || digest == digestOf(file, r.next[file]))
			if content != nil && !stays && !slices.Contains(known, digest) {
				edits = append(edits, Edit{file, content, known != nil && !slices.Contains(known, unknown)})
			}
		}
	}
	return edits
}

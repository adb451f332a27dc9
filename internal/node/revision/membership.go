package revision

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// etcd reads these flags only when it has no data. Without the state "existing", it then founds a
// new, empty cluster of the members that the first one lists.
const (
	clusterFlag = "--initial-cluster"
	stateFlag   = "--initial-cluster-state"
	existing    = "existing"
)

// Protected reports whether the etcd of a manifest would refuse to found a cluster if it lost its data.
func Protected(manifest []byte) bool { return flagOf(manifest, stateFlag) == existing }

// Protect returns etcd's manifest as it is, but for the flag that makes it [Protected].
func Protect(manifest []byte) []byte { return withFlag(manifest, stateFlag, existing) }

// WithMembership returns a [Protected] manifest whose etcd, if it has no data, joins initialCluster.
func WithMembership(manifest []byte, initialCluster string) []byte {
	return Protect(withFlag(manifest, clusterFlag, initialCluster))
}

// keepMembership gives a rendering of etcd's manifest the members with which the node first started.
// kubeadm's own describe a new cluster of one.
func keepMembership(next, now []byte) []byte {
	if members := flagOf(now, clusterFlag); members != "" {
		return WithMembership(next, members)
	}
	return Protect(next)
}

// podOf returns nil for a manifest that has no container.
func podOf(manifest []byte) *corev1.Pod {
	var pod corev1.Pod
	if yaml.Unmarshal(manifest, &pod) != nil || len(pod.Spec.Containers) == 0 {
		return nil
	}
	return &pod
}

// flagOf returns the value that counts, which is the last one.
func flagOf(manifest []byte, name string) (value string) {
	pod := podOf(manifest)
	if pod == nil {
		return ""
	}
	words := slices.Concat(pod.Spec.Containers[0].Command, pod.Spec.Containers[0].Args)
	for i, word := range words {
		if given, found := strings.CutPrefix(word, name+"="); found {
			value = given
		} else if word == name && i+1 < len(words) {
			value = words[i+1]
		}
	}
	return value
}

// withFlag replaces the flag's line, or adds one below that of clusterFlag, so that all other
// lines stay as kubeadm or a person wrote them. Only a manifest of another shape is encoded anew.
func withFlag(manifest []byte, name, value string) []byte {
	pod := podOf(manifest)
	if pod == nil || flagOf(manifest, name) == value {
		return manifest
	}
	lines := slices.Collect(strings.Lines(string(manifest)))
	lineOf := func(flag string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " "), "- "+flag+"=") })
	}
	from, to := lineOf(name), lineOf(name)+1
	if from < 0 {
		from, to = lineOf(clusterFlag)+1, lineOf(clusterFlag)+1
	}
	if to > 0 {
		indent, _, _ := strings.Cut(lines[to-1], "-")
		edited := []byte(strings.Join(slices.Replace(lines, from, to, indent+"- "+name+"="+value+"\n"), ""))
		if flagOf(edited, name) == value {
			return edited
		}
	}
	words := &pod.Spec.Containers[0].Command
	if len(pod.Spec.Containers[0].Args) > 0 {
		words = &pod.Spec.Containers[0].Args
	}
	*words = append(*words, name+"="+value)
	encoded, _ := yaml.Marshal(pod) // a decoded pod always encodes
	return encoded
}

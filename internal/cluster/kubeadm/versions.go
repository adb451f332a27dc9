package kubeadm

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// The supported releases are Kubernetes 1.OldestMinor to 1.NewestMinor. The Go types that documents
// are checked against are those of the newest.
const (
	OldestMinor = 31
	NewestMinor = 37
)

// From this release every kubeadm binds the API server's kubelet client to a role by its user name.
// Of earlier ones only late patch releases do, so there the client keeps its group.
const kubeletClientBindingMinor = 37

// span is the range of minor releases that have something.
type span struct{ first, last uint }

func since(first uint) span { return span{first, NewestMinor} }

// lateFields lists the fields that not every supported release has, from comparing the types of
// each. No field has been removed between the oldest and the newest.
func lateFields() map[string]span {
	return map[string]span{
		kindCluster + ".etcd.external.httpEndpoints":            since(35),
		kindKubelet + ".crashLoopBackOff":                       since(32),
		kindKubelet + ".singleProcessOOMKill":                   since(32),
		kindKubelet + ".imagePullCredentialsVerificationPolicy": since(33),
		kindKubelet + ".mergeDefaultEvictionSettings":           since(33),
		kindKubelet + ".preloadedImagesVerificationAllowlist":   since(33),
		kindKubelet + ".userNamespaces":                         since(33),
		kindKubelet + ".memoryReservationPolicy":                since(36),
		kindKubelet + ".tlsCurvePreferences":                    since(36),
		kindKubelet + ".defaultPodSysctls":                      since(37),
	}
}

// kubeadmGates lists kubeadm's own feature gates. It stops at one that it does not know.
func kubeadmGates() map[string]span {
	return map[string]span{
		"ControlPlaneKubeletLocalMode":     {31, 35},
		"EtcdLearnerMode":                  {31, 32},
		"NodeLocalCRISocket":               {32, 36},
		"RootlessControlPlane":             since(31),
		"WaitForAllControlPlaneComponents": {31, 34},
	}
}

func supportedMinor(text string) (uint, error) {
	v, err := version.ParseSemantic(text)
	if err != nil {
		return 0, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	if v.Major() != 1 || v.Minor() < OldestMinor || v.Minor() > NewestMinor {
		return 0, fmt.Errorf("this Slipway supports Kubernetes 1.%d to 1.%d, not %s", OldestMinor, NewestMinor, text)
	}
	return v.Minor(), nil
}

// versionProblems reports what docs set and Kubernetes 1.minor lacks.
func versionProblems(docs object, minor uint) []Problem {
	var problems []Problem
	check := func(path, what string, s span) {
		lacks := fmt.Sprintf("Kubernetes 1.%d lacks %s", minor, what)
		if minor < s.first {
			problems = append(problems, Problem{Path: path, Message: fmt.Sprintf("%s; remove it or use 1.%d or later", lacks, s.first)})
		} else if minor > s.last {
			problems = append(problems, Problem{Path: path, Message: fmt.Sprintf("%s, which ended with 1.%d; remove it", lacks, s.last)})
		}
	}

	for path, s := range lateFields() {
		if _, ok := docs.get(path); ok {
			check(path, "this field", s)
		}
	}
	if path := kindCluster + ".encryptionAlgorithm"; docs.text(path) == "ECDSA-P384" {
		check(path, "ECDSA-P384", since(34))
	}

	known := kubeadmGates()
	value, _ := docs.get(kindCluster + ".featureGates")
	gates, _ := value.(object)
	for gate := range gates {
		path := kindCluster + ".featureGates." + gate
		if s, ok := known[gate]; ok {
			check(path, "this gate", s)
			continue
		}
		problems = append(problems, Problem{Path: path, Message: "kubeadm has no such gate, and a component's gates go in its extraArgs, as feature-gates" +
			didYouMean(gate, slices.Sorted(maps.Keys(known)))})
	}
	return problems
}

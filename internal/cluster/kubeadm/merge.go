package kubeadm

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

// Merge lays the layers, lowest first, over Slipway's defaults. Values that contradict s, or that
// its Kubernetes version lacks, come back together as Problems.
func Merge(s Settings, layers ...Overrides) (*Config, error) {
	minor, versionErr := supportedMinor(s.KubernetesVersion)
	s, err := s.complete()
	if err := errors.Join(versionErr, err); err != nil {
		return nil, err
	}
	defaults, err := s.defaults()
	if err != nil {
		return nil, err
	}

	given := object{}
	for _, layer := range layers {
		given = overlay(given, layer.docs)
	}
	problems := violations(given, nil, s.rules())

	// What the layers say of our own fields is by now empty or equal to ours, which then stands.
	free := overlay(given)
	for _, r := range slices.Concat(fixedRules(), s.rules()) {
		if r.flag == "" {
			free.remove(r.path)
		}
	}
	docs := overlay(defaults, free)
	var files []ServerFile
	if s.Hardening != nil {
		docs, files = harden(*s.Hardening, defaults, free, minor)
	}
	spellOutDefaults(docs)
	suitDocker(docs, s.Docker, minor)

	problems = slices.Concat(problems,
		s.Hardening.problems(given),
		chooseEtcd(docs),
		violations(docs, nil, domainRules(docs.text(kindCluster+".networking.dnsDomain"))),
		versionProblems(docs, minor),
		maskProblems(docs))
	if err := checkPodSubnet(docs); err != nil {
		problems = append(problems, Problem{Path: kindCluster + ".networking.podSubnet", Message: err.Error()})
	}
	if len(problems) > 0 {
		return nil, Problems(sorted(problems))
	}
	return newConfig(docs, given, files, minor)
}

// spellOutDefaults writes what kubeadm would assume for the empty fields that Slipway also reads.
func spellOutDefaults(docs object) {
	for path, value := range map[string]string{
		kindCluster + ".networking.dnsDomain": v1beta4.DefaultServiceDNSDomain,
		kindCluster + ".etcd.local.dataDir":   "/var/lib/etcd",
		kindCluster + ".encryptionAlgorithm":  string(pki.RSA2048),
	} {
		if docs.text(path) == "" {
			docs.set(path, value)
		}
	}
}

func newConfig(docs, given object, files []ServerFile, minor uint) (*Config, error) {
	c := &Config{docs: docs, given: given, files: files, minor: minor}
	if err := errors.Join(
		docs.decode(kindInit, &c.init),
		docs.decode(kindJoin, &c.join),
		docs.decode(kindCluster, &c.Cluster),
		docs.decode(kindKubelet, &c.Kubelet),
		docs.decode(kindProxy, &c.Proxy),
	); err != nil {
		return nil, err
	}
	shared, err := docs.stream(kindCluster, kindKubelet, kindProxy)
	if err != nil {
		return nil, err
	}
	c.digest = fmt.Sprintf("sha256:%x", sha256.Sum256(shared))
	return c, nil
}

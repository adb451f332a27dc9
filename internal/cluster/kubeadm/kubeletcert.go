package kubeadm

import (
	"cmp"
	"path"
	"slices"
)

// UsualKubeletClientCert is the KubeletClientCert of a kubelet without --cert-dir.
const UsualKubeletClientCert = "/var/lib/kubelet/pki/kubelet-client-current.pem"

// KubeletClientCert returns the file with the certificate and the key that a kubelet rotates: the
// first master's, or another node's. ownFlags are the node's, which beat kubeadm's.
func (c *Config) KubeletClientCert(first bool, ownFlags map[string]string) string {
	kind := kindJoin
	if first {
		kind = kindInit
	}
	dirs := slices.Concat([]string{""}, c.docs.flag(kind+".nodeRegistration.kubeletExtraArgs", "cert-dir"))
	usual, name := path.Split(UsualKubeletClientCert)
	return path.Join("/", cmp.Or(ownFlags["cert-dir"], dirs[len(dirs)-1], usual), name)
}

// Package pki makes a cluster's certificates and kubeconfigs in memory, with the file names,
// subjects and usages that kubeadm gives them, so that kubeadm can check, renew and upgrade them.
package pki

import (
	"io/fs"
	"slices"
	"strings"
)

// Dir is the folder on a node that the keys of Files are relative to.
const Dir = "/etc/kubernetes"

// APIPort is where each master's own API server listens.
const APIPort = 6443

// EtcdCACert is the file by which etcd's clients know it.
const EtcdCACert = etcdCA + certSuffix

// Files holds file contents by slash-separated path relative to Dir, such as pki/ca.crt.
type Files map[string][]byte

const (
	clusterCA    = "pki/ca"
	frontProxyCA = "pki/front-proxy-ca"
	etcdCA       = "pki/etcd/ca"

	serviceAccountKey = "pki/sa.key"
	serviceAccountPub = "pki/sa.pub"

	kubeletConf = "kubelet.conf"

	certSuffix = ".crt"
	keySuffix  = ".key"

	kubeconfigSuffix = ".conf"
)

func caNames(externalEtcd bool) []string {
	if externalEtcd {
		return []string{clusterCA, frontProxyCA}
	}
	return []string{clusterCA, frontProxyCA, etcdCA}
}

// AuthorityPaths lists the files that all masters share when they run etcd.
func AuthorityPaths() []string { return authorityPaths(caNames(false)) }

func authorityPaths(cas []string) []string {
	var paths []string
	for _, name := range cas {
		paths = append(paths, name+certSuffix, name+keySuffix)
	}
	return append(paths, serviceAccountKey, serviceAccountPub)
}

// MasterPaths lists the files that each master has its own of when it runs etcd.
func MasterPaths() []string {
	var paths []string
	for _, c := range (Master{}).credentials() {
		paths = append(paths, c.paths()...)
	}
	return paths
}

// Paths lists all of a master's files.
func Paths() []string {
	return slices.Concat(AuthorityPaths(), MasterPaths(), []string{EncryptionConfig})
}

// Mode returns the permissions of a file: only certificates are readable by others than root.
func Mode(path string) fs.FileMode {
	if strings.HasSuffix(path, certSuffix) {
		return 0o644
	}
	return 0o600
}

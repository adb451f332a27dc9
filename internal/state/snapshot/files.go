package snapshot

import (
	"path"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
)

// The files by which a node's progress shows.
const (
	// CACertPath is the cluster CA's certificate on every node that has joined. On masters it is
	// written last, so that its presence means a whole Authority.
	CACertPath    = pki.Dir + "/pki/ca.crt"
	KubeletConf   = pki.Dir + "/kubelet.conf"
	BootstrapConf = pki.Dir + "/bootstrap-kubelet.conf"
	// JoiningMark is on a master that did not found the cluster, from before its CA on.
	JoiningMark = install.ConfigDir + "/joining"
	// KubeadmFile has the settings of kubeadm's last run, and EtcdJoinFile those with which a master joins etcd.
	KubeadmFile  = install.ConfigDir + "/kubeadm.yaml"
	EtcdJoinFile = install.ConfigDir + "/kubeadm-join.yaml"
)

// Manifests returns the paths of a master's static pods.
func Manifests(withEtcd bool) []string {
	paths := []string{staticpod.APIServer.Manifest(), staticpod.ControllerManager.Manifest(), staticpod.Scheduler.Manifest()}
	if withEtcd {
		paths = append(paths, staticpod.Etcd.Manifest())
	}
	return paths
}

// StaticPods returns the manifests that the node should have, as far as its own files tell.
func (n *Node) StaticPods() []string {
	if !n.Host.IsMaster() {
		return nil
	}
	// With an external etcd, no master has its CA's key.
	_, local := n.PKI()["pki/etcd/ca.key"]
	return Manifests(local)
}

// PKI returns the certificates, keys and kubeconfigs that the node had when it was asked.
func (n *Node) PKI() pki.Files {
	files := pki.Files{}
	if n.Facts == nil {
		return files
	}
	for _, name := range pki.Paths() {
		if content, found := n.Facts.Contents[path.Join(pki.Dir, name)]; found {
			files[name] = content
		}
	}
	return files
}

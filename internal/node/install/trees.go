package install

import (
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
)

// RootKubeconfig is root's own kubeconfig on a master.
const RootKubeconfig = "/root/.kube/config"

// DataTrees are the folders that hold a cluster's data on a node. Each must start out empty.
func DataTrees(config *kubeadm.Config, runtime Runtime) []string {
	trees := []string{
		runtime.Root(), runtime.containerdRoot(), path.Dir(KubeletConfig), config.KubeletRootDir(true), config.KubeletRootDir(false), path.Dir(manifestsKeep),
	}
	if config.ExternalEtcd() == nil {
		trees = append(trees, config.EtcdDataDir())
	}
	for i := range trees {
		trees[i] = path.Clean(trees[i])
	}
	slices.Sort(trees)
	return slices.Compact(trees)
}

// sharedTrees are where the programs that Slipway starts leave things, perhaps beside the user's.
func sharedTrees() []string {
	trees := []string{
		pki.Dir + "/pki", pki.Dir + "/tmp", "/root/.kube/cache", "/opt/containerd", "/usr/libexec/kubernetes",
		StateDir, "/var/lib/cni", "/var/log/pods", "/var/log/containers", "/var/log/kubernetes",
		"/run/containerd", "/run/cni-ipam", "/run/cni", "/run/nri", "/run/kubernetes",
	}
	for _, name := range []string{"admin", "super-admin", "kubelet", "bootstrap-kubelet", "controller-manager", "scheduler"} {
		trees = append(trees, pki.Dir+"/"+name+".conf")
	}
	return trees
}

// madeOnDemand are folders that containerd and the system pods make, empty, on a host that lacks them.
func madeOnDemand() []string {
	return append(parents(cniConfigPath), "/run/netns", modulesDir, path.Dir(trustDir), trustDir)
}

// Leftovers lists those of a bare node's data trees that already hold something.
func Leftovers(trees []string, known *facts.Facts) []string {
	return slices.DeleteFunc(slices.Clone(trees), func(tree string) bool {
		return !slices.ContainsFunc(known.Entries, func(entry string) bool {
			return path.Dir(entry) == tree && path.Base(entry) != "lost+found"
		})
	})
}

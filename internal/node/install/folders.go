package install

import (
	"path"
	"slices"

	"github.com/slipway/slipway/internal/node/facts"
)

// flexVolumeDir is mounted into the controller manager by some releases of kubeadm.
const flexVolumeDir = "/usr/libexec/kubernetes/kubelet-plugins/volume/exec"

// ProgramFolders are those from which every node runs programs.
func ProgramFolders() []string { return []string{programDir, privateDir, cniDir} }

// writtenFolders are those in which Slipway, or a program that it starts, writes on a master or a worker.
func (s Spec) writtenFolders(master bool) []string {
	folders := slices.Concat(ProgramFolders(), DataTrees(s.Kubeadm, s.Runtime), []string{
		ConfigDir, unitDir, path.Dir(containerdPath), cniConfigDir, StaticsDir, StateDir, "/var/lib/cni", "/var/log/pods", "/var/log/containers", "/run",
	})
	if s.Runtime.Docker() {
		folders = append(folders, path.Dir(daemonJSON), criDockerdRoot)
	}
	if master {
		folders = append(folders, path.Dir(RootKubeconfig), "/var/log/kubernetes")
	} else {
		folders = slices.DeleteFunc(folders, func(folder string) bool { return folder == path.Clean(s.Kubeadm.EtcdDataDir()) })
	}
	for _, file := range s.Extra {
		folders = append(folders, path.Dir(file.Path))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// WrittenPaths are all that must be writable on the node, with the folders that it lacks and system pods mount.
func (s Spec) WrittenPaths(known *facts.Facts) []string {
	paths := s.writtenFolders(s.Self.Master)
	if !known.Has(modulesDir) && !s.Kubeadm.Cluster.Proxy.Disabled {
		paths = append(paths, modulesDir)
	}
	if !known.Has(trustDir) && s.Self.Master {
		paths = append(paths, trustDir)
	}
	if s.hostNames() != "" {
		paths = append(paths, hostsPath)
	}
	return paths
}

// flexVolumePatch gives the controller manager another folder, where its pod could not start for a read-only /usr.
func (s Spec) flexVolumePatch(known *facts.Facts) []wanted {
	if !s.Self.Master || known.Has(flexVolumeDir) || len(known.Restrictions[flexVolumeDir]) == 0 {
		return nil
	}
	return []wanted{text(PatchesDir+"/kube-controller-manager-flexvolume+strategic.yaml", 0o644, asset("flexvolume-patch.yaml"))}
}

package install

import (
	"path"
	"slices"
)

// makePrivate has kubelet's unit do the same for the files that kubeadm writes.
func makePrivate(files []wanted) {
	for i, file := range files {
		switch {
		case file.Path == path.Join(unitDir, KubeletUnit):
			files[i] = text(file.Path, 0o600, slices.Concat(asset(KubeletUnit), asset("kubelet-private.conf")), file.restarts...)
		case file.Path == cniConfigPath, path.Dir(file.Path) == ConfigDir+"/kubelet.d":
			files[i].Mode = 0o600
		}
	}
}

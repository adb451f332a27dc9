package install

import (
	"io/fs"
	"net/netip"
	"path"

	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/kubeadm"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Spec is what one node should become.
type Spec struct {
	Owner   Owner
	Base    *base.Base
	Kubeadm *kubeadm.Config
	Network Network
	Self    Peer
	// Record is the encoded record of the cluster, which masters keep.
	Record []byte
}

// wanted is a file that the node must hold.
type wanted struct {
	infradriver.File
	// restarts names the units that read it.
	restarts []string
}

func text(path string, mode fs.FileMode, content []byte, restarts ...string) wanted {
	return wanted{infradriver.NewFile(path, mode, content), restarts}
}

// sharedFiles are those that depend on neither the cluster nor the node's place in it.
func sharedFiles(from *base.Base, known *facts.Facts, master bool) []wanted {
	var files []wanted
	for _, file := range from.Files {
		placed, ok := place(file.Path)
		if !ok || (placed.masterOnly && !master) {
			continue
		}
		entry := wanted{File: infradriver.File{
			Path: placed.path, Mode: file.Mode.Perm(), Size: file.Size, SHA256: file.SHA256, Open: file.Open,
		}}
		if placed.unit != "" {
			entry.restarts = []string{placed.unit}
		}
		files = append(files, entry)
	}
	for _, unit := range units() {
		files = append(files, text(path.Join(unitDir, unit), 0o644, asset(unit), systemdItself, unit))
	}
	containerd := render("containerd.toml.tmpl", struct {
		Sandbox     string
		RestrictOOM bool
	}{from.Image(base.Pause).Ref, !known.CanProtectFromOOM})
	return append(files,
		text(privateDir+"/bin/slipway-host", 0o755, asset("slipway-host.sh"), hostUnit),
		text(containerdPath, 0o644, containerd, ContainerdUnit),
		// kubelet logs an error every second while its folder of static pods is missing.
		text(manifestsKeep, 0o644, nil),
	)
}

func (s Spec) files(known *facts.Facts) []wanted {
	files := sharedFiles(s.Base, known, s.Self.Master)
	files = append(files, s.networkFiles(known)...)
	files = append(files,
		text(ConfigDir+"/kubelet.d/10-slipway.conf", 0o644, kubeletSettings(s.Kubeadm, s.Base.Versions.Kubernetes, known), KubeletUnit))
	if proxy := s.proxyEnv(known); proxy != nil || known.Has(ConfigDir+"/proxy.env") {
		files = append(files, text(ConfigDir+"/proxy.env", 0o600, proxy, ContainerdUnit, KubeletUnit))
	}
	if s.Self.Master {
		patches, _ := assets.ReadDir("assets/patches")
		for _, patch := range patches {
			files = append(files, text(path.Join(PatchesDir, patch.Name()), 0o644, asset("patches/"+patch.Name())))
		}
		files = append(files, text(RecordPath, 0o600, s.Record))
	}
	return files
}

// Network is the same for every node of a cluster.
type Network struct {
	// Builtin says that Slipway provides the pod network.
	Builtin                    bool
	PodSubnets, ServiceSubnets []netip.Prefix
	VIP                        netip.Addr
	// Nodes has every node of the cluster.
	Nodes []Peer
}

// Peer is a node as the network sees it.
type Peer struct {
	Name     string
	Address  netip.Addr
	PodCIDRs []netip.Prefix
	Master   bool
}

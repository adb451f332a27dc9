package install

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Spec is what one node should become.
type Spec struct {
	Owner   Owner
	Base    *base.Base
	Kubeadm *kubeadm.Config
	Network Network
	Runtime Runtime
	Host    Host
	Self    Peer
	// Extra are files that no unit of this package reads.
	Extra []infradriver.File
	// Record is the encoded record of the cluster, which masters keep.
	Record []byte
}

// Host is the user's settings for the system under a node. The zero value is the default.
type Host struct {
	OpenFirewall, KeepSwap, NoChecksumOffload bool
	// PrivateFiles lets only root read the settings of kubelet and of the pod network.
	PrivateFiles bool
	// Speaker says that the load balancer's pod on the node listens for those on the others.
	Speaker bool

	GPU       clusterfile.GPU
	Snapshots Snapshots
	// RegistryPort is where masters serve images, or 0.
	RegistryPort int
	Modules      []string
	Aliases      []clusterfile.HostAlias
	// Sysctls are by path below /proc/sys, and KubeletArgs by flag name.
	Sysctls, KubeletArgs map[string]string
	// Env may have proxy variables, which beat the node's own.
	Env map[string]string
}

// wanted is a file that the node must hold.
type wanted struct {
	infradriver.File
	// restarts names the units that read it.
	restarts []string
	// stock says that it is one of upstream's programs, which hosts may pass on to each other.
	stock bool
}

func text(path string, mode fs.FileMode, content []byte, restarts ...string) wanted {
	return wanted{File: infradriver.NewFile(path, mode, content), restarts: restarts}
}

// fromImage is a file of the base, to be installed at path.
func fromImage(file image.File, path string, mode fs.FileMode, restarts ...string) wanted {
	return wanted{infradriver.File{Path: path, Mode: mode, Size: file.Size, SHA256: file.SHA256, Open: file.Open}, restarts, base.IsStock(file)}
}

// sharedFiles are those that depend on neither the cluster nor the node's place in it.
func sharedFiles(from *base.Base, known *facts.Facts, master bool) []wanted {
	var files []wanted
	for _, file := range from.Files {
		placed, ok := place(file.Path)
		if !ok || (placed.masterOnly && !master) || (from.HasKeepalived() && base.IsKeepalivedFile(file.Path)) {
			continue
		}
		entry := fromImage(file, placed.path, file.Mode.Perm())
		if placed.unit != "" {
			entry.restarts = []string{placed.unit}
		}
		files = append(files, entry)
		// Our own units always use the private copy; this one is for the host's administrator.
		if name := path.Base(file.Path); placed.whereMissing && (!known.Programs[name] || claimed(known, path.Join(programDir, name))) {
			entry.Path = path.Join(programDir, name)
			files = append(files, entry)
		}
	}
	for _, unit := range units() {
		files = append(files, text(path.Join(unitDir, unit), 0o644, asset(unit), systemdItself, unit))
	}
	return append(files,
		text(hostProgram, 0o755, asset("slipway-host.sh"), hostUnit),
		text(policyProgram, 0o755, asset("slipway-policy.sh"), hostUnit),
		text(privateDir+"/bin/slipway-firewall", 0o755, asset("slipway-firewall.sh")),
		text(snapshotProgram, 0o755, asset("slipway-snapshot.sh")),
		text(path.Join(unitDir, snapshotUnit), 0o644, asset(snapshotUnit), systemdItself),
		// kubelet logs an error every second while its folder of static pods is missing.
		text(manifestsKeep, 0o644, nil),
	)
}

func (s Spec) files(known *facts.Facts) ([]wanted, error) {
	containerd, err := containerdConfig(s.Base, s.Runtime, s.Host.GPU, known)
	if err != nil {
		return nil, err
	}
	runtime, err := s.runtimeFiles()
	if err != nil {
		return nil, err
	}
	floating, err := s.floatingFiles(known)
	if err != nil {
		return nil, err
	}
	dns := podResolver(known, s.Self)
	files := slices.Concat(sharedFiles(s.Base, known, s.Self.Master), runtime, floating, s.snapshotFiles(),
		s.kernelFiles(known, dns), s.networkFiles(known, dns), s.firewallFiles(known), s.flexVolumePatch(known),
		[]wanted{
			containerd,
			text(ConfigDir+"/kubelet.d/10-slipway.conf", 0o644, kubeletSettings(s.Kubeadm, s.Base.Versions.Kubernetes, s.Host.KeepSwap, known), KubeletUnit),
			text(ConfigDir+"/kubelet.env", 0o600, kubeletEnv(s.Host.KubeletArgs), KubeletUnit),
		})
	if proxy := s.proxyEnv(known); proxy != nil || known.Has(ConfigDir+"/proxy.env") {
		files = append(files, text(ConfigDir+"/proxy.env", 0o600, proxy, append(s.Runtime.units(), ContainerdUnit, KubeletUnit)...))
	}
	if s.Self.Master {
		patches, _ := assets.ReadDir("assets/patches")
		for _, patch := range patches {
			files = append(files, text(path.Join(PatchesDir, patch.Name()), 0o644, asset("patches/"+patch.Name())))
		}
		files = append(files, text(RecordPath, 0o600, s.Record))
	}
	if s.Host.PrivateFiles {
		makePrivate(files)
	}
	for _, file := range s.Extra {
		if slices.ContainsFunc(files, func(own wanted) bool { return own.Path == file.Path }) {
			return nil, fmt.Errorf("%s is one of Slipway's own files, or is listed twice: choose another path under files", file.Path)
		}
		files = append(files, wanted{File: file})
	}
	return files, nil
}

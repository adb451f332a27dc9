// Package install decides what a node must hold to run Kubernetes, and puts it there.
package install

import (
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/spread"
)

// Where things are on a node.
const (
	ConfigDir  = "/etc/slipway"
	PatchesDir = ConfigDir + "/patches"
	// RecordPath holds the cluster's record, on masters.
	RecordPath = ConfigDir + "/record.json"
	// KubeletConfig exists once kubeadm has started kubelet.
	KubeletConfig = "/var/lib/kubelet/config.yaml"
	// KubeadmProgram is what configures a node.
	KubeadmProgram = programDir + "/kubeadm"
	// StaticsDir is where masters get the base's static files.
	StaticsDir = "/etc/kubernetes"
	// StateDir holds unpacked images and the registry's content. It goes with the cluster, but for the volumes that are to stay.
	StateDir = "/var/lib/slipway"
	// VolumesDir has a folder for each volume of the default class.
	VolumesDir = StateDir + "/volumes"
	// RegistryProgram and RegistryUnit serve application images, on masters.
	RegistryProgram = privateDir + "/bin/registry"
	RegistryUnit    = "slipway-registry.service"

	programDir     = "/usr/local/bin"
	privateDir     = "/opt/slipway"
	cniDir         = "/opt/cni/bin"
	unitDir        = "/etc/systemd/system"
	hostDir        = ConfigDir + "/host"
	hostProgram    = privateDir + "/bin/slipway-host"
	restartDir     = "/run/slipway-restart"
	originalsDir   = ConfigDir + "/originals"
	inventoryPath  = ConfigDir + "/inventory.json"
	checksumsPath  = privateDir + "/checksums"
	containerdPath = "/etc/containerd/config.toml"
	cniConfigDir   = "/etc/cni/net.d"
	cniConfigPath  = cniConfigDir + "/10-slipway.conflist"
	hostsPath      = "/etc/hosts"
	modulesDir     = "/lib/modules"
	trustDir       = "/etc/ssl/certs"
	manifestsKeep  = "/etc/kubernetes/manifests/.slipway"
	resolvConf     = "/etc/resolv.conf"
	resolvedConf   = "/run/systemd/resolve/resolv.conf"
)

// The units that Slipway installs.
const (
	ContainerdUnit = "containerd.service"
	KubeletUnit    = "kubelet.service"

	haproxyUnit = "slipway-haproxy.service"
	hostUnit    = "slipway-host.service"
	hostTimer   = "slipway-host.timer"
	// These stand for reloading unit files and firewall rules, where a unit to restart is expected.
	systemdItself  = "systemd"
	firewallItself = "firewall"
)

func units() []string {
	return []string{ContainerdUnit, KubeletUnit, haproxyUnit, hostUnit, hostTimer, snapshotTimer}
}

// placement says where a file of the base goes, and which unit runs it.
type placement struct {
	path, unit string
	masterOnly bool
	// whereMissing also puts it on the PATH of a host that has no such program.
	whereMissing bool
}

// place returns false for a file that is not installed as such.
func place(inBase string) (placement, bool) {
	folder, name, _ := strings.Cut(inBase, "/")
	switch folder {
	case "bin":
		switch name {
		case "haproxy":
			return placement{path: path.Join(privateDir, inBase), unit: haproxyUnit}, true
		case base.IPTables, base.OpenSSL:
			return placement{path: path.Join(privateDir, inBase)}, true
		case "registry":
			return placement{path: RegistryProgram, masterOnly: true}, true
		case "nft", "conntrack":
			return placement{path: path.Join(privateDir, inBase), whereMissing: true}, true
		case "containerd":
			return placement{path: path.Join(programDir, name), unit: ContainerdUnit}, true
		case "kubelet":
			return placement{path: path.Join(programDir, name), unit: KubeletUnit}, true
		}
		return placement{path: path.Join(programDir, name), masterOnly: name == "kubectl" || name == "helm"}, true
	case "tools":
		if name == "haproxy" {
			return placement{path: path.Join(base.ToolsDir, name), unit: haproxyUnit}, true
		}
		return placement{path: path.Join(base.ToolsDir, name)}, true
	case "cni":
		return placement{path: path.Join(cniDir, name)}, true
	case "statics":
		return placement{path: path.Join(StaticsDir, name), masterOnly: true}, true
	}
	return placement{}, false
}

// Questions lists all that a Plan needs to know about a node. Of spec, it reads only what is the
// same for every node.
func Questions(spec Spec) facts.Questions {
	files := []string{
		containerdPath, cniConfigPath, manifestsKeep, KubeletConfig, ConfigDir, privateDir,
		programDir + "/nft", programDir + "/conntrack", registriesDir, spread.Dir, flexVolumeDir,
	}
	files = append(files, path.Join(unitDir, RegistryUnit), path.Join(unitDir, KeepalivedUnit), path.Join(unitDir, snapshotUnit))
	files = slices.Concat(files, madeOnDemand(), firewallPaths())
	for _, unit := range units() {
		files = append(files, path.Join(unitDir, unit))
	}
	for _, file := range spec.Base.Files {
		if placed, ok := place(file.Path); ok && !strings.HasPrefix(placed.path, privateDir+"/") {
			files = append(files, placed.path)
		}
	}
	for _, file := range spec.Extra {
		files = append(files, file.Path)
	}
	files = append(files, spec.runtimePaths()...)
	data, shared := DataTrees(spec.Kubeadm, spec.Runtime), append(sharedTrees(), spec.Runtime.trees()...)
	for _, file := range slices.Concat(files, data, shared) {
		files = append(files, parents(file)...)
	}
	slices.Sort(files)
	return facts.Questions{
		Files:    slices.Compact(files),
		Trees:    []string{ConfigDir, privateDir, restartDir, registriesDir, cniConfigDir},
		Contents: []string{inventoryPath, resolvConf, resolvedConf, keepalivedConfigPath},
		Units:    append(slices.Concat(units(), spec.Runtime.units()), RegistryUnit, KeepalivedUnit),
		Programs: []string{"nft", "conntrack", "iptables"},
		Modules:  moduleQuestions(spec.Host.Modules),
		ListTop:  data,
		ListAll:  shared,
		Patterns: foreignPatterns(spec.Runtime),

		Writable:   append(spec.writtenFolders(true), modulesDir, trustDir, hostsPath, flexVolumeDir),
		Executable: append(ProgramFolders(), StateDir),

		Images: true, Drift: true, EnforcesPolicy: true,

		DockerImages: spec.Runtime.Docker(),
		NVIDIA:       len(spec.Base.Under(nvidiaFolder)) > 0,
	}
}

// parents lists the folders above a path, but for the root.
func parents(file string) []string {
	var folders []string
	for folder := path.Dir(file); folder != "/"; folder = path.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}

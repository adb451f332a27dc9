package plan

import (
	"maps"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Questions is all that the plan, and any phase, needs to know of a node.
func Questions(wanted *desired.Cluster) facts.Questions {
	spec := wanted.SharedSpec()
	for _, each := range wanted.Copies {
		spec.Extra = append(spec.Extra, each.File)
	}
	asked := install.Questions(spec)
	for _, patch := range wanted.Patches() {
		asked.Contents = append(asked.Contents, app.PatchMark(patch.Name))
	}
	asked.Files = slices.Concat(asked.Files, wanted.Manifests(), externalEtcdFiles(wanted),
		[]string{snapshot.KubeletConf, snapshot.BootstrapConf, install.RootKubeconfig, containerdSocket})
	asked.Contents = append(asked.Contents, snapshot.CACertPath, revision.Path, snapshot.KubeadmFile, staticpod.Etcd.Manifest())
	asked.Contents, asked.Files = append(asked.Contents, pki.KubeletKeyPath), append(asked.Files, staticpod.APIServer.Mark().Path)
	if own := wanted.OwnEncryption(); own != "" {
		asked.Contents = append(asked.Contents, own)
	}
	asked.Programs = slices.Concat(asked.Programs, requiredPrograms(), foreignPrograms(), []string{"bash", "ethtool"})
	asked.Names = outsideNames(wanted)
	asked.Disks = slices.Sorted(maps.Keys(spaceNeeded(wanted)))
	for _, host := range wanted.File.Hosts() {
		asked.Sysctls = append(asked.Sysctls, slices.Collect(maps.Keys(host.Sysctls))...)
	}
	slices.Sort(asked.Sysctls)
	asked.Sysctls = slices.Compact(asked.Sysctls)
	return asked
}

package phases

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed scripts/restore-clear.sh
var clearScript string

// newClusterPatch may be left by a restore that was cut off, and would be part of each rendering of etcd.
const newClusterPatch = install.PatchesDir + "/etcd-restore+json.json"

func markRestoring(_ context.Context, task *run.Task) (work chores, _ error) {
	work.add("note that a restore has begun", func(ctx context.Context) error {
		return task.Node().WriteFiles(ctx, infradriver.NewFile(install.RecordPath, 0o600, task.Cluster().Record.Encode()))
	})
	return work, nil
}

func unmarkRestoring(_ context.Context, task *run.Task) (work chores, _ error) {
	work.add("note that the data is back", func(ctx context.Context) error {
		return task.Cluster().SaveRecord(ctx, task, func(record *records.Record) { record.Restoring = false })
	})
	return work, nil
}

func clearNode(_ context.Context, task *run.Task) (work chores, _ error) {
	work.add("stop all pods, and remove the node's credentials and cluster data", func(ctx context.Context) error {
		return task.Node().Run(ctx, infradriver.Script("restore-clear", clearScript, membershipPaths(task.Cluster())...))
	})
	return work, nil
}

// membershipPaths are what makes an installed node part of a cluster. kubelet cannot start once
// the first is gone, and the second vouches for the rest of the PKI.
func membershipPaths(state *run.Cluster) []string {
	kubelet := path.Dir(install.KubeletConfig)
	paths := slices.Concat([]string{
		install.KubeletConfig, run.CACertPath, bootstrapConf, run.JoiningMark, etcd.RejoinMark, kubeadmFile, etcdJoinFile, newClusterPatch,
		revision.Path, revision.WithdrawnDir, kubelet + "/pki", kubelet + "/kubeadm-flags.env", kubelet + "/instance-config.yaml",
	}, manifests(state.Kubeadm))
	// An older kubelet may refuse a newer one's checkpoints.
	for _, root := range []string{state.Kubeadm.KubeletRootDir(true), state.Kubeadm.KubeletRootDir(false)} {
		for _, name := range []string{"cpu_manager_state", "memory_manager_state", "dra_manager_state", "allocated_pods_state", "actuated_pods_state"} {
			paths = append(paths, path.Join(root, name))
		}
	}
	external := state.Kubeadm.ExternalEtcd() != nil
	for _, name := range slices.Concat(pki.AuthorityPaths(), pki.MasterPaths()) {
		// With an external etcd, its files are the user's.
		if !external || !strings.Contains(name, "etcd") {
			paths = append(paths, path.Join(pki.Dir, name))
		}
	}
	if !external {
		paths = append(paths, etcdFolders(state.Kubeadm).Paths()...)
	}
	return paths
}

// Package restore takes every node out of its cluster, and brings the first master up on a backup.
package restore

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Restoration is the first half of a restore. The rest is an apply's work.
//
// Nothing is destroyed until every master's record says Restoring, which keeps apply away, nor, if
// the first master has data, until the snapshot is on its disk too.
type Restoration struct {
	Archive *backupfile.Archive
	// Scratch is a local file that it may write.
	Scratch string
	// database is the snapshot, made ready for the first master.
	database infradriver.File
}

// Read holds the Clusterfile against the backup, and unpacks that.
func (r *Restoration) Read(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	state.Request.Backup = &r.Archive.Contents
	problems := plan.CheckBackup(state.Cluster, state.Request.Backup)
	problems.Add("", state.AddEncryption(r.Archive.Encryption))
	steps.Add("", func(context.Context) error { return r.prepareDatabase(task) })
	return steps, problems.Err()
}

// Prepare does all that can fail while the live cluster is whole: it installs a new node, and sends the snapshot
// to a first master that has data. New masters get the record, and so its mark, with their install.
func (r *Restoration) Prepare(ctx context.Context, task *run.Task) (steps run.Steps, err error) {
	if task.Leads() && task.Member().Intent == plan.Restore {
		steps = r.send(task)
	}
	if task.Member().Installed() {
		return steps, nil
	}
	installing, err := bootstrap.Install(ctx, task)
	return append(steps, installing...), err
}

// Mark gives a master the record that says Restoring.
func Mark(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Add("note that a restore has begun", func(ctx context.Context) error { return task.State().Records.WriteTo(ctx, task.Node()) })
	return steps, nil
}

// Clear takes a node out of its cluster.
func Clear(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Add("stop all pods, and remove the node's credentials and cluster data", func(ctx context.Context) error {
		return guard.Clear(ctx, task, membershipPaths(task.State().Cluster))
	})
	return steps, nil
}

// Survey observes the nodes as Clear has left them, and makes the backup's CA the run's.
func (r *Restoration) Survey(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	steps.Add("look at the nodes again", func(ctx context.Context) error {
		for _, member := range state.Nodes {
			member.Disconnect()
		}
		state.Authority, state.API = r.Archive.Authority, nil
		return state.Observer.Regather(ctx, task, run.Machines(state.Members()))
	})
	return steps, nil
}

// Unmark lets apply at the cluster again.
func Unmark(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Add("note that the data is back", func(ctx context.Context) error {
		return task.UpdateRecord(ctx, func(record *records.Record) { record.Restoring = false })
	})
	return steps, nil
}

// newClusterPatch may be left by a restore that was cut off, and would be part of each rendering of etcd.
const newClusterPatch = install.PatchesDir + "/etcd-restore+json.json"

// membershipPaths are what makes an installed node part of a cluster. kubelet cannot start once
// the first is gone, and the second vouches for the rest of the PKI.
func membershipPaths(wanted *desired.Cluster) []string {
	kubelet := path.Dir(install.KubeletConfig)
	paths := slices.Concat([]string{
		install.KubeletConfig, snapshot.CACertPath, snapshot.BootstrapConf, snapshot.JoiningMark, etcd.RejoinMark, snapshot.KubeadmFile, snapshot.EtcdJoinFile, newClusterPatch,
		revision.Path, revision.WithdrawnDir, kubelet + "/pki", kubelet + "/kubeadm-flags.env", kubelet + "/instance-config.yaml",
	}, wanted.Manifests())
	// An older kubelet may refuse a newer one's checkpoints.
	for _, root := range []string{wanted.Kubeadm.KubeletRootDir(true), wanted.Kubeadm.KubeletRootDir(false)} {
		for _, name := range []string{"cpu_manager_state", "memory_manager_state", "dra_manager_state", "allocated_pods_state", "actuated_pods_state"} {
			paths = append(paths, path.Join(root, name))
		}
	}
	external := wanted.Kubeadm.ExternalEtcd() != nil
	for _, name := range pki.Paths() {
		// With an external etcd, its files are the user's.
		if !external || !strings.Contains(name, "etcd") {
			paths = append(paths, path.Join(pki.Dir, name))
		}
	}
	if !external {
		paths = append(paths, wanted.EtcdFolders().Paths()...)
	}
	return paths
}

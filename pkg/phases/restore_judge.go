package phases

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/operations/backup/backupfile"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// judgeBackup refuses settings under which the backup's objects would not work.
func judgeBackup(state *run.Cluster, saved backupfile.Contents, from *base.Base) (problems run.Problems) {
	record, network := saved.Record, state.File.Spec.Network
	same := func(what, was, now string) {
		if was != now {
			problems.Addf("", "%s is %s in the backup, and cannot become %s: correct the Clusterfile", what, was, now)
		}
	}
	same("the cluster's name", record.Name, state.File.Metadata.Name)
	same("network.cni", string(record.CNI), string(network.CNI))
	same("network.podSubnet", record.PodSubnet, network.PodSubnet)
	same("network.serviceSubnet", record.Services, network.ServiceSubnet)
	now := state.Kubeadm.Fixed()
	// On new hosts these may differ. judgeSameNodes holds them against a live cluster.
	if now.ProxyMode = record.Fixed.ProxyMode; now.EtcdDataDir != "" && !saved.ExternalEtcd {
		now.EtcdDataDir = record.Fixed.EtcdDataDir
	}
	for _, setting := range record.Fixed.Against(now) {
		same(setting.Name, setting.Was, setting.Now)
	}
	if record.Kubernetes != from.Versions.Kubernetes {
		problems.Addf("", "the backup is of Kubernetes %s, and %s is %s: name the backup's base, %s, and upgrade afterwards",
			record.Kubernetes, from.Name, from.Versions.Kubernetes, record.Images[0].Name)
	}
	return problems
}

// provideEncryption gives the masters the backup's keys, unless the Clusterfile brings a file that has them.
func provideEncryption(state *run.Cluster, saved []byte) error {
	path := backupfile.EncryptionPath(state.Kubeadm.Cluster.APIServer.ControlPlaneComponent)
	if saved == nil {
		return nil
	} else if path == "" {
		return fmt.Errorf("the backup's data is encrypted: give the API server --%s, as the backup's Clusterfile does", backupfile.EncryptionFlag)
	}
	i := slices.IndexFunc(state.Copies, func(each run.Copy) bool { return each.Path == path })
	if i < 0 {
		state.Copies = append(state.Copies, run.Copy{File: infradriver.NewFile(path, 0o600, saved), Scope: clusterfile.Scope{string(clusterfile.RoleMaster)}})
		return nil
	}
	reader, err := state.Copies[i].Open()
	if err != nil {
		return err
	}
	given, err := io.ReadAll(reader)
	if err = errors.Join(err, reader.Close()); err != nil {
		return err
	}
	lacking, err := backupfile.LackingKeys(saved, given)
	if err == nil && len(lacking) > 0 {
		err = fmt.Errorf("the file for %s lacks keys that the backup's data may need (%s): add them from encryption.yaml in the backup", path, strings.Join(lacking, ", "))
	}
	return err
}

// judgeReplaced makes sure that no part of the live cluster goes on beside the restored one.
func judgeReplaced(task *run.Task) (problems run.Problems) {
	state := task.Cluster()
	for _, member := range state.Members {
		inventory, _ := member.Inventory(state.File.Metadata.Name)
		switch {
		case member.Err != nil:
			problems.Addf(member.Label(), "%v; a restore needs every node of the Clusterfile: mend this one, or give a file without it with -f", member.Err)
		case member.Installed(state.File.Metadata.Name):
			problems.Add(member.Label(), run.CheckRole(inventory.IsMaster(), member.Host.IsMaster()))
		}
	}
	for _, stray := range state.Strays {
		if stray.Facts == nil && !stray.Disposable {
			warnUncleaned(task, stray.Label()+" is in the cluster but not in the Clusterfile, and cannot be reached", stray.Host.IsMaster())
		} else if state.Holds(stray) {
			problems.Addf(stray.Label(), "this node is in the cluster but not in the Clusterfile: add it, and remove it after the restore; or reset the cluster first")
		}
	}
	return problems
}

// judgeSameNodes refuses settings that Clear does not free installed nodes from.
func judgeSameNodes(live, next *records.Record) (problems run.Problems) {
	if live == nil {
		return nil
	}
	runtime := func(record *records.Record) string {
		return string(cmp.Or(record.Runtime, clusterfile.RuntimeContainerd))
	}
	for _, setting := range append(live.Fixed.Against(next.Fixed),
		kubeadm.Difference{Name: "containerRuntime.type", Was: runtime(live), Now: runtime(next)},
		kubeadm.Difference{Name: "containerRuntime.dataRoot", Was: cmp.Or(live.DataRoot, "unset"), Now: cmp.Or(next.DataRoot, "unset")},
		kubeadm.Difference{Name: "network.cni", Was: string(live.CNI), Now: string(next.CNI)},
	) {
		if setting.Was != setting.Now {
			problems.Addf("", "%s is %s on the nodes, and cannot become %s: keep it, or reset the cluster first", setting.Name, setting.Was, setting.Now)
		}
	}
	return problems
}

package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// decideRestore plans as for a new cluster: nothing of the one on the hosts is built on, and the first master leads.
func (p *planner) decideRestore() {
	p.previous, p.Leader = nil, nil
	for _, node := range p.Nodes {
		if node.Source != snapshot.Listed {
			continue
		}
		replaced := node.Installed() || node.Power == infradriver.Stopped
		if p.request.Agreed != nil {
			replaced = p.request.agreedTo(node) == Restore
		}
		if node.Intent = Add; replaced {
			node.Intent = Restore
		}
		if p.Leader == nil && node.Host.IsMaster() {
			p.Leader = node
		}
	}
}

// CheckBackup refuses settings under which the backup's objects would not work.
func CheckBackup(wanted *desired.Cluster, saved *backupfile.Contents) (problems problem.List) {
	record, network := saved.Record, wanted.File.Spec.Network
	same := func(what, was, now string) {
		if was != now {
			problems.Addf("", "%s is %s in the backup, and cannot become %s: correct the Clusterfile", what, was, now)
		}
	}
	same("the cluster's name", record.Name, wanted.File.Metadata.Name)
	same("network.cni", string(record.CNI), string(network.CNI))
	same("network.podSubnet", record.PodSubnet, network.PodSubnet)
	same("network.serviceSubnet", record.Services, network.ServiceSubnet)
	now := wanted.Kubeadm.Fixed()
	// On new hosts these may differ. checkSameNodes holds them against a live cluster.
	if now.ProxyMode = record.Fixed.ProxyMode; now.EtcdDataDir != "" && !saved.ExternalEtcd {
		now.EtcdDataDir = record.Fixed.EtcdDataDir
	}
	for _, setting := range record.Fixed.Against(now) {
		same(setting.Name, setting.Was, setting.Now)
	}
	if record.Kubernetes != wanted.Base.Versions.Kubernetes {
		problems.Addf("", "the backup is of Kubernetes %s, and %s is %s: name the backup's base, %s, and upgrade afterwards",
			record.Kubernetes, wanted.Base.Name, wanted.Base.Versions.Kubernetes, record.Images[0].Name)
	}
	return problems
}

// ErrForeignEtcd refuses to restore onto an external etcd that has other data.
var ErrForeignEtcd = errors.New("the external etcd does not hold the backup's cluster: restore its snapshot there, and run this again")

// checkRestore makes sure that no part of the live cluster goes on beside the restored one.
func checkRestore(p *planner) (problems problem.List) {
	saved, live := p.request.Backup, p.snap.Record
	if saved == nil {
		return nil
	}
	for _, node := range p.Nodes {
		switch {
		case node.Intent != Ignore && node.Err == nil && node.Installed():
			problems.Add(node.Label(), snapshot.CheckRole(node.Inventory.IsMaster(), node.Host.IsMaster()))
		case node.Intent != Ignore:
		case node.Facts == nil && !node.Disposable:
			p.warn(Uncleaned(node.Label()+" is in the cluster but not in the Clusterfile, and cannot be reached", node.Host.IsMaster()))
		case node.Holds():
			problems.Addf(node.Label(), "this node is in the cluster but not in the Clusterfile: add it, and remove it after the restore; or reset the cluster first")
		}
	}
	// The restore replaces a damaged copy.
	if served := p.snap.Leader.Served; saved.ExternalEtcd && served.Read && served.RecordErr == nil && (served.Record == nil || served.Record.UID != saved.Record.UID) {
		problems.Add("", ErrForeignEtcd)
	}
	if live != nil && live.UID != saved.Record.UID {
		p.warn("the backup is of another cluster named " + live.Name + " than the one on these hosts, whose CA will be replaced too")
	}
	return problems
}

// Uncleaned is the warning about a machine that leaves the cluster with its credentials.
func Uncleaned(why string, master bool) string {
	warning := why + ", so it keeps what was installed. Wipe it, or run `slipway node clean`, before it comes back into use"
	if master {
		warning += ". As a master, it still holds the CA's key and a copy of every Secret: whoever has its disk can sign in as an administrator"
	}
	return warning
}

// checkSameNodes refuses settings that a restore does not free installed nodes from.
func checkSameNodes(p *planner) (problems problem.List) {
	if p.request.Backup == nil {
		return nil
	}
	live, saved, next := p.snap.Record, p.request.Backup.Record, p.Record
	// Workers keep no record, so with every master lost the backup's has to tell how they were installed.
	if live == nil && slices.ContainsFunc(p.Members(), func(n *Node) bool { return n.IsNodeOf(saved) }) {
		live = saved
	}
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

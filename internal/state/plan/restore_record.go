package plan

import (
	"slices"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// inheritRecord makes the record of a new cluster the successor of the backup's.
func (p *planner) inheritRecord() (err error) {
	record, saved, live := p.Record, p.request.Backup.Record, p.snap.Record
	newest := records.Newer(saved, live)
	for _, node := range p.Nodes {
		newest = records.Newer(newest, node.Record)
	}
	record.Generation, record.Restoring, record.ExtraSANs = newest.Generation+1, true, saved.ExtraSANs
	// The apply that follows gives the cluster's own objects what they lack.
	if saved.Rollout != nil || saved.Kubeadm != record.Kubeadm {
		record.Rollout = &records.Rollout{Proxy: saved.Proxy != record.Proxy || (saved.Rollout != nil && saved.Rollout.Proxy)}
	}
	// What the restore undoes counts as replaced too, so that a file which still has it is out of date.
	earlier := saved
	if live != nil && live.UID == saved.UID {
		earlier = live
	}
	record.Revocations = saved.Revocations.With(earlier.Revocations)
	if record.History, err = historySince(earlier, p.File, p.request.Now); err != nil {
		return err
	}
	// The nodes that do not come along still have credentials of this CA.
	for _, node := range slices.Concat(saved.Removed, earlier.Removed, saved.Nodes, earlier.Nodes) {
		if _, stays := record.Node(node.Name); !stays {
			_, wasMember := earlier.Node(node.Name)
			node.Uncleaned = node.Uncleaned || wasMember
			record.Remember(node)
		}
	}
	// What has run in the cluster is in its data, and does not run again.
	record.Pending = slices.DeleteFunc(record.Pending, func(hook records.PendingHook) bool { return hook.Action == clusterfile.PostInstall })
	for _, hook := range p.stillPending(saved.Pending) {
		if !slices.Contains(record.Pending, hook) {
			record.Pending = append(record.Pending, hook)
		}
	}
	for i := range record.Nodes {
		was, _ := saved.Node(record.Nodes[i].Name)
		record.Nodes[i].PodCIDRs = slices.Clone(was.PodCIDRs)
	}
	return record.AssignPodCIDRs(p.File.Spec.Network.PodPrefixes(), p.Kubeadm.NodeMaskSize)
}

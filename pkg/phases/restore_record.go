package phases

import (
	"context"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// inheritRecord makes Preflight's record of a new cluster the successor of the backup's.
func (r *restoration) inheritRecord(ctx context.Context, task *run.Task) (err error) {
	state := task.Cluster()
	record, saved := state.Record, r.archive.Record
	record.UID, record.Generation, record.Restoring, record.ExtraSANs = saved.UID, r.generation+1, true, saved.ExtraSANs
	// The apply that follows gives the cluster's own objects what they lack.
	if saved.Rollout != nil || saved.Kubeadm != record.Kubeadm {
		record.Rollout = &records.Rollout{Proxy: saved.Proxy != record.Proxy || (saved.Rollout != nil && saved.Rollout.Proxy)}
	}
	// What the restore undoes counts as replaced too, so that a file which still has it is out of date.
	earlier := saved
	if r.live != nil && r.live.UID == saved.UID {
		earlier = r.live
	}
	if record.History, err = historySince(earlier, state.File); err != nil {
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
	record.Owed = slices.DeleteFunc(record.Owed, func(hook records.PendingHook) bool { return hook.Action == clusterfile.PostInstall })
	for _, hook := range stillOwed(state, saved.Owed) {
		if !slices.Contains(record.Owed, hook) {
			record.Owed = append(record.Owed, hook)
		}
	}
	for i := range record.Nodes {
		was, _ := saved.Node(record.Nodes[i].Name)
		record.Nodes[i].PodCIDRs = slices.Clone(was.PodCIDRs)
	}
	if err := record.AssignPodCIDRs(state.File.Spec.Network.PodPrefixes(), state.Kubeadm.NodeMaskSize); err != nil {
		return err
	}
	record.Served, err = servedImages(ctx, task, saved)
	return err
}

// historySince counts the restore as an edit of a record's Clusterfile.
func historySince(earlier *records.Record, file *clusterfile.Clusterfile) (history.History, error) {
	applied, err := earlier.Applied()
	if err != nil {
		return earlier.History, nil //nolint:nilerr // a damaged record must not stand in the way of its cure
	}
	edit, err := history.Compare(earlier.UID, applied, file)
	return earlier.History.After(edit, time.Now()), err
}

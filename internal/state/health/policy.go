package health

import (
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func (r *Report) checkPolicy(snap *snapshot.Snapshot) {
	if ignored := snap.IgnoredPolicies; len(ignored) > 0 {
		r.addf(Network, "", "nothing enforces the cluster's NetworkPolicy objects (%d, such as %s): "+
			"make its base again with `slipway image base` and apply, or set network.policy: off", len(ignored), ignored[0])
	}
	if snap.Record == nil || snap.Record.NetworkPolicy != clusterfile.PolicyEnforce {
		return
	}
	for _, node := range snap.Nodes {
		if recorded, found := snap.Record.Node(node.Name); found && !recorded.Leaving && node.Facts != nil && node.Started() && !node.Facts.EnforcesPolicy {
			r.addf(Network, node.NameOrLabel(), "the enforcer of NetworkPolicy is down or gets no packets: "+
				"run `slipway apply`, and see the log of its pod slipway-network-policy in kube-system")
		}
	}
}

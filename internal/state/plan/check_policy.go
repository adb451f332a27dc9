package plan

import (
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// checkPolicyQueue refuses a kernel that cannot pass packets to the enforcer of NetworkPolicy.
func checkPolicyQueue(p *planner, node *Node) []error {
	known := node.Facts
	lacks := func(module facts.Module) bool {
		// A container cannot see the modules that its kernel would load when asked.
		return !known.Modules[module.Name] && (!known.SharedKernel || slices.Contains(known.UnsetOptions, "CONFIG_"+module.Option))
	}
	var missing facts.Module
	switch {
	case !p.EnforcesPolicy() || known.EnforcesPolicy:
		return nil
	case lacks(install.QueueModule):
		missing = install.QueueModule
	case lacks(install.NFTQueueModule) && lacks(install.IPTablesQueueModule):
		missing = install.NFTQueueModule
	default:
		return nil
	}
	return []error{fmt.Errorf("kernel %s cannot enforce NetworkPolicy, since it lacks %s: install that module, or set network.policy: off", known.Kernel, missing.Name)}
}

// checkPolicyStays keeps an older base from opening the pods that policies have closed.
func checkPolicyStays(p *planner) (problems problem.List) {
	if before := p.earlier(); before != nil && before.NetworkPolicy == clusterfile.PolicyEnforce && p.IgnoresPolicy() {
		problems.Addf("", "the cluster enforces NetworkPolicy, and %v", p.LacksEnforcer())
	}
	return problems
}

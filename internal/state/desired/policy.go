package desired

import (
	"fmt"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// NetworkPolicy says what becomes of the objects of that kind. It is empty if that is up to another
// pod network, or if the base has no enforcer and the user has not chosen.
func (c *Cluster) NetworkPolicy() clusterfile.NetworkPolicy {
	switch network := c.File.Spec.Network; {
	case !c.HasPodNetwork():
		return ""
	case network.Policy == "" && c.Base.HasEnforcer():
		return clusterfile.PolicyEnforce
	default:
		return network.Policy
	}
}

// EnforcesPolicy reports whether Slipway sees to NetworkPolicy.
func (c *Cluster) EnforcesPolicy() bool { return c.NetworkPolicy() == clusterfile.PolicyEnforce }

// IgnoresPolicy reports whether nothing does, although the user has not turned it off.
func (c *Cluster) IgnoresPolicy() bool { return c.HasPodNetwork() && c.NetworkPolicy() == "" }

// LacksEnforcer is the complaint about a base that is too old for it.
func (c *Cluster) LacksEnforcer() error {
	return fmt.Errorf("%s has no kube-network-policies, which enforces NetworkPolicy: "+
		"make it again with `slipway image base`, or set network.policy: off", c.Base.Name)
}

func (c *Cluster) validatePolicy() error {
	if c.EnforcesPolicy() && !c.Base.HasEnforcer() {
		return c.LacksEnforcer()
	}
	return nil
}

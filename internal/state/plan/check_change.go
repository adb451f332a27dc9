package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const masterLeftOut = "this master is in the cluster but not in the Clusterfile: put it back, or remove it with `slipway scale-down`"

func checkFounding(p *planner) (problems problem.List) {
	if p.Kubeadm.ExternalEtcd() == nil && (p.request.Backup != nil || p.Leader.MayFound()) {
		problems.Add("", p.EtcdFolders().Check())
	}
	return problems
}

// checkMasters refuses a run that would leave a master out, or found a second cluster beside one.
func checkMasters(p *planner) (problems problem.List) {
	if p.request.Backup != nil {
		return nil
	}
	for _, node := range p.With(Ignore) {
		// One that was made and never joined holds nothing.
		if node.Host.IsMaster() && node.Source == snapshot.Found && !node.RemoveLater && (node.Facts == nil || node.Started()) {
			problems.Addf(node.Label(), masterLeftOut)
		}
	}
	if p.Leader.Has(snapshot.JoiningMark) && !p.Leader.Established() {
		problems.Addf(p.Leader.Label(), "this master has not finished joining, and none that has can be reached: bring one back")
	}
	if !p.Leader.Started() && slices.ContainsFunc(p.Nodes, (*Node).Established) {
		problems.Addf(p.Leader.Label(), "this master has lost the cluster's data, and no other that has it can be reached: bring one back, or go back to a backup with `slipway restore`")
	}
	if p.live == nil {
		return problems
	}
	for _, master := range p.live.Masters() {
		if p.snap.Node(master.Name) == nil {
			problems.Addf(master.Name, masterLeftOut)
		}
	}
	return problems
}

// checkFixedSettings refuses what the Clusterfile asks of a running cluster that cannot be done to one.
func checkFixedSettings(p *planner) (problems problem.List) {
	previous := p.live
	if previous == nil {
		return nil
	}

	fixed := func(field, was, now string) {
		if was != now {
			problems.Addf("", "%s is %s and cannot become %s: restore the old value, or reset the cluster", field, was, now)
		}
	}
	spec := p.File.Spec
	fixed("network.cni", string(previous.CNI), string(spec.Network.CNI))
	fixed("network.podSubnet", previous.PodSubnet, spec.Network.PodSubnet)
	fixed("network.serviceSubnet", previous.Services, spec.Network.ServiceSubnet)
	fixed("api.endpoint", cmp.Or(previous.Endpoint, "unset"), cmp.Or(spec.API.Endpoint, "unset"))
	if previous.Endpoint == spec.API.Endpoint {
		fixed("api.vip", previous.VIP.String(), spec.API.VIP.String())
	}
	fixed("containerRuntime.type", string(cmp.Or(previous.Runtime, clusterfile.RuntimeContainerd)), string(cmp.Or(spec.ContainerRuntime.Type, clusterfile.RuntimeContainerd)))
	fixed("containerRuntime.dataRoot", previous.DataRoot, spec.ContainerRuntime.DataRoot)
	// A master that has never served may only have a setting to correct.
	if p.Leader.Established() {
		for _, setting := range previous.Fixed.Against(p.Kubeadm.Fixed()) {
			fixed(setting.Name, setting.Was, setting.Now)
		}
	}
	for _, node := range p.Members() {
		problems.Add(node.Label(), checkNodeChange(node, previous))
	}
	return problems
}

func checkNodeChange(node *Node, previous *records.Record) error {
	inventory, installed := node.Inventory, node.Claimed
	recorded, found := previous.Node(node.Name)
	switch {
	case inventory.Node != "" && inventory.Node != node.Name:
		return fmt.Errorf("the node is installed as %s and cannot be renamed: restore its name", inventory.Node)
	case !found:
	case recorded.IsMaster() != node.Host.IsMaster():
		return snapshot.CheckRole(recorded.IsMaster(), node.Host.IsMaster())
	case node.Facts != nil && !installed && recorded.SSH != node.Login():
		return fmt.Errorf("the cluster has a node named %s at %s: give this one another name with `names`", recorded.Name, recorded.SSH.Address)
	case node.Started() && node.Addresses != nil && !slices.EqualFunc(recorded.Addresses, node.Addrs(), func(p netip.Prefix, a netip.Addr) bool { return p.Addr() == a }):
		return fmt.Errorf("the node joined with the addresses %v and cannot move to %v: restore them", recorded.Addresses, node.Addresses)
	}
	return nil
}

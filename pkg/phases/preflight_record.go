package phases

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const masterLeftOut = "this master is in the cluster but not in the Clusterfile: put it back, or remove it with `slipway scale-down`"

// judgeChange refuses what the Clusterfile asks of a running cluster that cannot be done to one.
func judgeChange(state *run.Cluster, previous *records.Record) run.Problems {
	var problems run.Problems
	for _, stray := range state.Strays {
		// One that was made and never joined holds nothing.
		if stray.Host.IsMaster() && !stray.Kept && (stray.Facts == nil || stray.Started()) {
			problems.Addf(stray.Label(), masterLeftOut)
		}
	}
	if state.Leader.Has(run.JoiningMark) && !state.Leader.Established() {
		problems.Addf(state.Leader.Label(), "this master has not finished joining, and none that has can be reached: bring one back")
	}
	if !state.Leader.Started() && slices.ContainsFunc(state.All(), (*run.Member).Established) {
		problems.Addf(state.Leader.Label(), "this master has lost the cluster's data, and no other that has it can be reached: bring one back, or go back to a backup with `slipway restore`")
	}
	if previous == nil || !state.Leader.Started() {
		return problems
	}
	for _, master := range previous.Masters() {
		if !slices.ContainsFunc(state.All(), func(m *run.Member) bool { return m.Name() == master.Name }) {
			problems.Addf(master.Name, masterLeftOut)
		}
	}
	fixed := func(field, was, now string) {
		if was != now {
			problems.Addf("", "%s is %s and cannot become %s: restore the old value, or reset the cluster", field, was, now)
		}
	}
	spec := state.File.Spec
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
	if state.Leader.Established() {
		for _, setting := range previous.Fixed.Against(state.Kubeadm.Fixed()) {
			fixed(setting.Name, setting.Was, setting.Now)
		}
	}
	for _, member := range state.Members {
		problems.Add(member.Label(), judgeNodeChange(member, previous))
	}
	return problems
}

func judgeNodeChange(member *run.Member, previous *records.Record) error {
	inventory, installed := member.Inventory(previous.Name)
	recorded, found := previous.Node(member.Name())
	switch {
	case inventory.Node != "" && inventory.Node != member.Name():
		return fmt.Errorf("the node is installed as %s and cannot be renamed: restore its name", inventory.Node)
	case !found:
	case recorded.IsMaster() != member.Host.IsMaster():
		return run.CheckRole(recorded.IsMaster(), member.Host.IsMaster())
	case member.Facts != nil && !installed && recorded.SSH != member.Login():
		return fmt.Errorf("the cluster has a node named %s at %s: give this one another name with `names`", recorded.Name, recorded.SSH.Address)
	case member.Started() && member.Addresses != nil && !slices.EqualFunc(recorded.Addresses, member.Addrs(), func(p netip.Prefix, a netip.Addr) bool { return p.Addr() == a }):
		return fmt.Errorf("the node joined with the addresses %v and cannot move to %v: restore them", recorded.Addresses, member.Addresses)
	}
	return nil
}

// withoutAbandoned forgets the nodes that never got as far as a Node, and that the user has since
// taken out of the Clusterfile. Their Node comes before their join, so nothing of them is in etcd.
func withoutAbandoned(ctx context.Context, task *run.Task, previous *records.Record) (*records.Record, error) {
	state := task.Cluster()
	if previous == nil {
		return nil, nil
	}
	kept := *previous
	kept.Nodes = nil
	for _, recorded := range previous.Nodes {
		if !state.Removal.Takes(recorded) && !slices.ContainsFunc(state.All(), func(m *run.Member) bool { return m.Name() == recorded.Name }) && state.Leader.Serving(ctx) {
			if node, err := state.API.Node(ctx, recorded.Name); err != nil {
				return nil, err
			} else if node == nil {
				task.Warn(recorded.Name + " has no Node and is not in the Clusterfile, so it is forgotten; what was installed on it stays")
				kept.Generation, recorded.Uncleaned = previous.Generation+1, true
				kept.Remember(recorded)
				continue
			}
		}
		kept.Nodes = append(kept.Nodes, recorded)
	}
	return &kept, nil
}

// nextRecord describes the cluster as the run will leave it. Nodes keep their pod ranges, and
// those that the Clusterfile lacks are kept.
func nextRecord(state *run.Cluster, previous *records.Record, from *base.Base) (*records.Record, error) {
	applied, err := cmp.Or(state.Roster, state.File).Redacted()
	if err != nil {
		return nil, err
	}
	spec, image := state.File.Spec, state.Bases.Summary()
	record := &records.Record{
		Name: state.File.Metadata.Name, UID: clusterUID(state), Clusterfile: string(applied),
		Images:     []records.Image{{Name: image.Name, Digest: image.Digest}},
		Kubernetes: from.Versions.Kubernetes, Kubeadm: state.Kubeadm.Digest(), Proxy: state.Kubeadm.ProxyDigest(),
		Fixed: state.Kubeadm.Fixed(), Rollout: nextRollout(state, previous, from),
		CNI: spec.Network.CNI, PodSubnet: spec.Network.PodSubnet, Services: spec.Network.ServiceSubnet, VIP: spec.API.VIP,
		Endpoint: spec.API.Endpoint, DataRoot: spec.ContainerRuntime.DataRoot, Runtime: spec.ContainerRuntime.Type,
		Request: state.Request, ProxyLogins: clusterfiles.HasProxyLogins(state.File),
		ProxyMode: string(state.Kubeadm.Proxy.Mode), SharedKernel: traitsOf(state, previous, from).shared,
	}
	if previous != nil && state.Leader.Started() {
		record.Nodes, record.Removed, record.ExtraSANs = slices.Clone(previous.Nodes), previous.Removed, previous.ExtraSANs
	}
	for _, member := range state.Members {
		i := slices.IndexFunc(record.Nodes, func(n records.Node) bool { return n.Name == member.Name() })
		if i < 0 {
			i, record.Nodes = len(record.Nodes), append(record.Nodes, records.Node{Name: member.Name()})
		}
		node := &record.Nodes[i]
		if node.SSH, node.Roles = member.Login(), member.Host.Roles; member.Addresses != nil {
			node.Addresses = member.Addresses
		}
	}
	if err := record.AssignPodCIDRs(spec.Network.PodPrefixes(), state.Kubeadm.NodeMaskSize); err != nil {
		return nil, err
	}
	record.Follow(previous)
	return record, nil
}

// clusterUID keeps the one that an interrupted run gave to some nodes before any master had a record.
func clusterUID(state *run.Cluster) string {
	for _, member := range state.Members {
		if member.Facts == nil {
			continue
		}
		if inventory, _, err := install.ReadInventory(member.Facts); err == nil && inventory.UID != "" {
			return inventory.UID
		}
	}
	return string(uuid.NewUUID())
}

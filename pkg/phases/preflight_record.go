package phases

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/run"
)

// judgeChange refuses what the Clusterfile asks of a running cluster that cannot be done to one.
func judgeChange(state *run.Cluster, previous *cluster.Record, from *base.Base) run.Problems {
	var problems run.Problems
	for _, stray := range state.Strays {
		if stray.Host.IsMaster() {
			problems.Addf(stray.Name(), "this master is in the cluster but not in the Clusterfile: put it back, or reset the cluster")
		}
	}
	if previous == nil || !started(state.Leader) {
		return problems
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
	fixed("api.vip", previous.VIP.String(), spec.API.VIP.String())
	if running, err := version.ParseGeneric(previous.Kubernetes); err == nil && version.MustParseGeneric(from.Versions.Kubernetes).LessThan(running) {
		problems.Addf("", "the cluster runs Kubernetes %s, and %s is older: name the newer base", previous.Kubernetes, from.Name)
	} else {
		fixed("the Kubernetes version", previous.Kubernetes, from.Versions.Kubernetes)
	}
	if len(problems) == 0 && established(state.Leader) && previous.Kubeadm != state.Kubeadm.Digest() {
		problems.Addf("", "the kubeadm settings or certificate names differ from the running cluster's: restore them, or reset the cluster")
	}
	for _, member := range state.Members {
		if recorded, found := previous.Node(member.Name()); found && recorded.IsMaster() != member.Host.IsMaster() {
			problems.Addf(member.Name(), "a node cannot gain or lose the master role: restore its roles, or reset the cluster")
		}
	}
	return problems
}

// nextRecord describes the cluster as the run will leave it. Nodes keep their pod ranges, and
// those that the Clusterfile lacks are kept.
func nextRecord(state *run.Cluster, previous *cluster.Record, from *base.Base) (*cluster.Record, error) {
	applied, err := state.File.Redacted()
	if err != nil {
		return nil, err
	}
	spec, image := state.File.Spec, state.Bases.Summary()
	record := &cluster.Record{
		Name: state.File.Metadata.Name, UID: clusterUID(state), Clusterfile: string(applied),
		Images:     []cluster.RecordImage{{Name: image.Name, Digest: image.Digest}},
		Kubernetes: from.Versions.Kubernetes, Kubeadm: state.Kubeadm.Digest(),
		CNI: spec.Network.CNI, PodSubnet: spec.Network.PodSubnet, Services: spec.Network.ServiceSubnet, VIP: spec.API.VIP,
	}
	if previous != nil && (started(state.Leader) || previous.Kubeadm == record.Kubeadm) {
		record.Nodes = slices.Clone(previous.Nodes)
	}
	for _, member := range state.Members {
		i := slices.IndexFunc(record.Nodes, func(n cluster.RecordNode) bool { return n.Name == member.Name() })
		if i < 0 {
			i, record.Nodes = len(record.Nodes), append(record.Nodes, cluster.RecordNode{Name: member.Name()})
		}
		node := &record.Nodes[i]
		node.Address, node.Roles = cmp.Or(member.Address, node.Address), member.Host.Roles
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

package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func checkClock(_ *planner, node *Node) []error {
	skew, direction := node.Facts.ClockSkew, "ahead of"
	if skew < 0 {
		skew, direction = -skew, "behind"
	}
	if skew <= time.Minute {
		return nil
	}
	return []error{fmt.Errorf("the node's clock is %s %s this machine's: set both from NTP", skew, direction)}
}

func checkCPU(_ *planner, node *Node) []error {
	if known := node.Facts; node.Host.IsMaster() && !known.SharedKernel && known.Capacity.MilliCPUs < 2000 {
		return []error{errors.New("the master has one CPU: give it two")}
	}
	return nil
}

func checkMemory(_ *planner, node *Node) []error {
	// The least with which a node comes up; an idle master takes most of it.
	needed := int64(200 << 20)
	if node.Host.IsMaster() {
		needed = 700 << 20
	}
	if memory := cmp.Or(node.Facts.Limit.MemoryBytes, node.Facts.Capacity.MemoryBytes); memory < needed {
		return []error{fmt.Errorf("the node has %d MiB of memory: give it at least %d", memory>>20, needed>>20)}
	}
	return nil
}

// spaceNeeded says how much an installation puts under each folder, with room to spare.
func spaceNeeded(wanted *desired.Cluster) map[string]int64 {
	needed := map[string]int64{"/usr/local/bin": 400 << 20, "/opt": 150 << 20, path.Dir(install.KubeletConfig): 100 << 20}
	needed[install.StateDir] = 800 << 20 // the copy of the base that a new host keeps for others
	if etcd := wanted.Kubeadm.EtcdDataDir(); etcd != "" {
		needed[etcd] = 300 << 20
	}
	needed[install.Runtime{ContainerRuntime: wanted.File.Spec.ContainerRuntime}.Root()] = 1500 << 20
	if wanted.UsesDocker() {
		needed["/usr/local/bin"] += 250 << 20
	}
	return needed
}

func checkDisk(p *planner, node *Node) []error {
	// An upgrade puts new programs and images beside the old, and takes that room as it begins.
	if node.Claimed && (!node.Upgrade.ChangesPrograms() || node.Upgrade.Resumed) {
		return nil
	}
	var problems []error
	needed := spaceNeeded(p.Cluster)
	// Folders whose disks have one size are taken to share one.
	taken := map[int64]int64{}
	for _, folder := range slices.Sorted(maps.Keys(needed)) {
		disk, found := node.Facts.Disks[folder]
		taken[disk.Size] += needed[folder]
		// kubelet evicts every pod from a disk with less than this share free.
		if folder == path.Dir(install.KubeletConfig) && !node.Facts.SharedKernel && !p.Kubeadm.KubeletSets("evictionHard") {
			taken[disk.Size] += disk.Size / 10
		}
		if found && disk.Free < taken[disk.Size] {
			problems = append(problems, fmt.Errorf("the disk of %s has %d MiB free: make room for %d", folder, disk.Free>>20, taken[disk.Size]>>20))
		}
	}
	return problems
}

func checkKernel(p *planner, node *Node) []error {
	known, spec := node.Facts, p.File.Spec
	wanted := slices.Clone(spec.KernelModules)
	for _, module := range install.NeededModules() {
		wanted = append(wanted, module.Name)
	}
	if spec.Network.Encapsulation == clusterfile.EncapsulationVXLAN {
		wanted = append(wanted, install.TunnelModule)
	}
	var problems []error
	// A container cannot see the modules that its kernel would load when asked.
	if missing := slices.DeleteFunc(wanted, func(name string) bool { return known.Modules[name] }); len(missing) > 0 && !known.SharedKernel {
		problems = append(problems, fmt.Errorf("the kernel lacks %s: install its modules", strings.Join(missing, ", ")))
	}
	if !slices.Contains(known.Controllers, "memory") {
		problems = append(problems, errors.New("the kernel's memory cgroup is off: boot with cgroup_enable=memory"))
	}
	return problems
}

// checkInotify is for containers, whose limits are their machine's. Bootstrap raises those of other nodes.
func checkInotify(p *planner, node *Node) (problems []error) {
	// What a node uses with only the system's pods, and a little more.
	const instancesEach, watchesEach = 16, 512
	if !node.Facts.SharedKernel || node.Started() {
		return nil
	}
	sharing := int64(1)
	if node.Disposable {
		sharing = int64(len(slices.DeleteFunc(p.Members(), func(other *Node) bool { return !other.Disposable })))
	}
	need := func(name string, limit, needed int64) {
		if limit > 0 && limit < needed {
			problems = append(problems, fmt.Errorf("fs.inotify.%s is %d, which a container cannot raise: set it to at least %d on the machine that runs it", name, limit, needed))
		}
	}
	need("max_user_instances", node.Facts.Inotify.Instances, sharing*instancesEach)
	need("max_user_watches", node.Facts.Inotify.Watches, sharing*watchesEach)
	return problems
}

// ClusterPorts are those on which other nodes reach this one.
func (p *Plan) ClusterPorts(host clusterfile.Host) []uint16 {
	switch {
	case !host.IsMaster():
		return []uint16{install.KubeletPort}
	case p.Kubeadm.ExternalEtcd() != nil:
		return []uint16{install.KubeletPort, install.APIPort}
	}
	return []uint16{install.KubeletPort, install.APIPort, install.EtcdClientPort, install.EtcdPeerPort}
}

func checkSubnets(p *planner, node *Node) []error {
	spec := p.File.Spec
	subnets := slices.Concat(spec.Network.PodPrefixes(), spec.Network.ServicePrefixes())
	networks := slices.Clone(node.Addresses)
	add := func(network netip.Prefix, link string) {
		if link != "lo" && !install.OwnsLink(link) && !slices.ContainsFunc(networks, network.Overlaps) {
			networks = append(networks, network)
		}
	}
	// Once a node may have run pods, addresses and routes in the cluster's subnets are the cluster's own.
	if !node.Running() && !node.Installed() {
		for _, address := range node.Facts.Addresses {
			add(address.Prefix, address.Link)
		}
		for _, route := range node.Facts.Routes {
			// A route that is wider than a subnet gives way to the cluster's own, and one to a whole
			// private range says little about the VIP.
			if (route.Prefix.Contains(spec.API.VIP) && route.Prefix.Bits() > 12) || slices.ContainsFunc(subnets, func(s netip.Prefix) bool { return s.Overlaps(route.Prefix) && route.Prefix.Bits() >= s.Bits() }) {
				add(route.Prefix, route.Link)
			}
		}
	}
	var problems []error
	for _, network := range networks {
		if i := slices.IndexFunc(subnets, network.Overlaps); i >= 0 {
			problems = append(problems, fmt.Errorf("the node's network %s overlaps the cluster's subnet %s: change network.podSubnet or network.serviceSubnet",
				network.Masked(), subnets[i]))
		}
		if network.Contains(spec.API.VIP) && network != netip.PrefixFrom(spec.API.VIP, spec.API.VIP.BitLen()) {
			problems = append(problems, fmt.Errorf("api.vip %s lies in the node's network %s: choose one outside it", spec.API.VIP, network.Masked()))
		}
	}
	return problems
}

func checkFirewall(p *planner, node *Node) []error {
	known := node.Facts
	if p.File.Spec.Firewall != clusterfile.FirewallOpen || known.Firewall != facts.Firewalld {
		return nil
	}
	if running, err := version.ParseGeneric(known.FirewallVersion); err == nil && running.LessThan(version.MajorMinor(0, 9)) {
		return []error{fmt.Errorf("firewalld %s has no policies, which `firewall: open` needs: upgrade it to 0.9", known.FirewallVersion)}
	}
	return nil
}

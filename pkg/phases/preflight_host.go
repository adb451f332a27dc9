package phases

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
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// hostCheck is a judgement of one node that the user may waive by name.
type hostCheck struct {
	name  string
	judge func(*run.Cluster, *run.Member) []error
}

func hostChecks() []hostCheck {
	return []hostCheck{
		{"clock", judgeClock}, {"cpu", judgeCPU}, {"memory", judgeMemory}, {"disk", judgeDisk},
		{"kernel", judgeKernel}, {"ports", judgePorts}, {"subnets", judgeSubnets}, {"firewall", judgeFirewall},
	}
}

// waivable returns nil if the check is waived, and otherwise names it in the error.
func waivable(state *run.Cluster, check string, err error) error {
	if slices.Contains(state.Waived, check) {
		return nil
	}
	return fmt.Errorf("%w [check: %s]", err, check)
}

func judgeClock(_ *run.Cluster, member *run.Member) []error {
	skew, direction := member.Facts.ClockSkew, "ahead of"
	if skew < 0 {
		skew, direction = -skew, "behind"
	}
	if skew <= time.Minute {
		return nil
	}
	return []error{fmt.Errorf("the node's clock is %s %s this machine's: set both from NTP", skew, direction)}
}

func judgeCPU(_ *run.Cluster, member *run.Member) []error {
	if known := member.Facts; member.Host.IsMaster() && !known.SharedKernel && known.Capacity.MilliCPUs < 2000 {
		return []error{errors.New("the master has one CPU: give it two")}
	}
	return nil
}

func judgeMemory(_ *run.Cluster, member *run.Member) []error {
	// The least with which a node comes up; an idle master takes most of it.
	needed := int64(200 << 20)
	if member.Host.IsMaster() {
		needed = 700 << 20
	}
	if memory := cmp.Or(member.Facts.Limit.MemoryBytes, member.Facts.Capacity.MemoryBytes); memory < needed {
		return []error{fmt.Errorf("the node has %d MiB of memory: give it at least %d", memory>>20, needed>>20)}
	}
	return nil
}

// spaceNeeded says how much an installation puts under each folder, with room to spare.
func spaceNeeded(state *run.Cluster) map[string]int64 {
	needed := map[string]int64{"/usr/local/bin": 400 << 20, "/opt": 150 << 20, path.Dir(install.KubeletConfig): 100 << 20}
	needed[install.StateDir] = 800 << 20 // the copy of the base that a new host keeps for others
	if etcd := state.Kubeadm.EtcdDataDir(); etcd != "" {
		needed[etcd] = 300 << 20
	}
	needed[install.Runtime{ContainerRuntime: state.File.Spec.ContainerRuntime}.Root()] = 1500 << 20
	if usesDocker(state.File) {
		needed["/usr/local/bin"] += 250 << 20
	}
	return needed
}

func judgeDisk(state *run.Cluster, member *run.Member) []error {
	// An upgrade puts new programs and images beside the old, and takes that room as it begins.
	if _, installed := member.Inventory(state.File.Metadata.Name); installed && (!member.Roll.Upgrades() || member.Roll.Resumed) {
		return nil
	}
	var problems []error
	needed := spaceNeeded(state)
	// Folders whose disks have one size are taken to share one.
	taken := map[int64]int64{}
	for _, folder := range slices.Sorted(maps.Keys(needed)) {
		disk, found := member.Facts.Disks[folder]
		taken[disk.Size] += needed[folder]
		// kubelet evicts every pod from a disk with less than this share free.
		if folder == path.Dir(install.KubeletConfig) && !member.Facts.SharedKernel && !state.Kubeadm.KubeletSets("evictionHard") {
			taken[disk.Size] += disk.Size / 10
		}
		if found && disk.Free < taken[disk.Size] {
			problems = append(problems, fmt.Errorf("the disk of %s has %d MiB free: make room for %d", folder, disk.Free>>20, taken[disk.Size]>>20))
		}
	}
	return problems
}

func judgeKernel(state *run.Cluster, member *run.Member) []error {
	known, spec := member.Facts, state.File.Spec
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

// clusterPorts are those on which other nodes reach this one.
func clusterPorts(state *run.Cluster, member *run.Member) []uint16 {
	switch {
	case !member.Host.IsMaster():
		return []uint16{install.KubeletPort}
	case state.Kubeadm.ExternalEtcd() != nil:
		return []uint16{install.KubeletPort, install.APIPort}
	}
	return []uint16{install.KubeletPort, install.APIPort, install.EtcdClientPort, install.EtcdPeerPort}
}

func judgePorts(state *run.Cluster, member *run.Member) []error {
	if _, installed := member.Inventory(state.File.Metadata.Name); installed {
		return nil
	}
	// kubelet's and kube-proxy's health and metrics, and then the control plane's or HAProxy's.
	ports := append(clusterPorts(state, member), 10248, 10249, 10256)
	if member.Host.IsMaster() {
		ports = append(ports, 10257, 10259)
	} else if state.File.Spec.API.VIP.IsValid() {
		ports = append(ports, install.APIPort)
	}
	var problems []error
	for _, port := range ports {
		if slices.Contains(member.Facts.Listening, port) {
			problems = append(problems, fmt.Errorf("port %d is taken: stop what listens there", port))
		}
	}
	return problems
}

func judgeSubnets(state *run.Cluster, member *run.Member) []error {
	spec := state.File.Spec
	subnets := slices.Concat(spec.Network.PodPrefixes(), spec.Network.ServicePrefixes())
	networks := slices.Clone(member.Addresses)
	add := func(network netip.Prefix, link string) {
		if link != "lo" && !install.OwnsLink(link) && !slices.ContainsFunc(networks, network.Overlaps) {
			networks = append(networks, network)
		}
	}
	// Once a node may have run pods, addresses and routes in the cluster's subnets are the cluster's own.
	if !member.Started() && !member.Installed(state.File.Metadata.Name) {
		for _, address := range member.Facts.Addresses {
			add(address.Prefix, address.Link)
		}
		for _, route := range member.Facts.Routes {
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

func judgeFirewall(state *run.Cluster, member *run.Member) []error {
	known := member.Facts
	if state.File.Spec.Firewall != clusterfile.FirewallOpen || known.Firewall != facts.Firewalld {
		return nil
	}
	if running, err := version.ParseGeneric(known.FirewallVersion); err == nil && running.LessThan(version.MajorMinor(0, 9)) {
		return []error{fmt.Errorf("firewalld %s has no policies, which `firewall: open` needs: upgrade it to 0.9", known.FirewallVersion)}
	}
	return nil
}

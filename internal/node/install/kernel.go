package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/node/facts"
)

// NeededModules are those without which no node works.
func NeededModules() []facts.Module {
	return []facts.Module{
		{Name: "overlay", Option: "OVERLAY_FS"}, {Name: "veth", Option: "VETH"},
		{Name: "nf_conntrack", Option: "NF_CONNTRACK"}, {Name: "nf_tables", Option: "NF_TABLES"},
	}
}

// Modules that only some clusters need.
const (
	BridgeFilterModule = "br_netfilter"
	TunnelModule       = "vxlan"
	IPVSModule         = "ip_vs"
	// IPTablesModule stands for the extensions of iptables, which some systems no longer install.
	IPTablesModule = "xt_comment"
)

// manyNodes is the size from which a cluster needs more than the kernel's usual limits.
const manyNodes = 256

func moduleQuestions(users []string) []facts.Module {
	modules := append(NeededModules(), QueueModule, NFTQueueModule, IPTablesQueueModule, facts.Module{Name: BridgeFilterModule, Option: "BRIDGE_NETFILTER"},
		facts.Module{Name: IPTablesModule, Option: "NETFILTER_XT_MATCH_COMMENT"})
	for _, name := range append([]string{TunnelModule, IPVSModule}, users...) {
		modules = append(modules, facts.Module{Name: name, Option: strings.ToUpper(strings.ReplaceAll(name, "-", "_"))})
	}
	return modules
}

// kernelFiles are read by slipway-host. A node that shares its kernel leaves modules and swap to
// the kernel's owner.
func (s Spec) kernelFiles(known *facts.Facts, dns resolver) []wanted {
	var modules []string
	var swap, offload string
	if !known.SharedKernel {
		for _, module := range NeededModules() {
			modules = append(modules, module.Name)
		}
		// Most other pod networks use a bridge, and expect this.
		if !s.Network.Builtin {
			modules = append(modules, BridgeFilterModule)
		}
		if s.Kubeadm.Proxy.Mode == "ipvs" {
			modules = append(modules, IPVSModule)
		}
		modules = append(modules, s.Host.Modules...)
		if !s.Host.KeepSwap {
			swap = "off\n"
		}
	}
	if s.Host.NoChecksumOffload {
		own, _ := known.Link(s.Self.Address())
		offload = own.Link + "\n" + tunnelLink + "\n"
	}
	var list strings.Builder
	for _, module := range modules {
		fmt.Fprintln(&list, module)
	}
	return []wanted{
		hostFile("modules", list.String()), hostFile("swap", swap), hostFile("offload", offload), hostFile("sysctls", s.sysctls(known, dns)),
	}
}

// sysctls lists settings in the order in which they are made. slipway-host explains the
// values that are words.
func (s Spec) sysctls(known *facts.Facts, dns resolver) string {
	var lines strings.Builder
	set := func(key, value string) {
		if _, users := s.Host.Sysctls[key]; !users {
			fmt.Fprintln(&lines, key, value)
		}
	}
	for _, address := range s.Self.Addresses {
		if address.Addr().Is4() {
			// The kernel overwrites this whenever forwarding changes, so it is noted first.
			fmt.Fprintln(&lines, "net/ipv4/conf/all/accept_redirects", "-")
			set("net/ipv4/ip_forward", "1")
			// Pods' links take this from the default, which the host's sysctl.d may turn off on its own.
			set("net/ipv4/conf/default/forwarding", "1")
			continue
		}
		own, _ := known.Link(address.Addr())
		links := []string{own.Link}
		for _, route := range known.Routes {
			if route.Prefix.Bits() == 0 && route.Prefix.Addr().Is6() && !slices.Contains(links, route.Link) {
				links = append(links, route.Link)
			}
		}
		for _, link := range links {
			set("net/ipv6/conf/"+link+"/accept_ra", "keep-advertisements")
		}
		// Pods' links and the tunnel take this from the default, which may be off.
		set("net/ipv6/conf/default/disable_ipv6", "0")
		set("net/ipv6/conf/all/forwarding", "1")
	}
	if dns.stub.IsValid() {
		set("net/ipv4/conf/all/route_localnet", "1")
	} else {
		set("net/ipv4/conf/all/route_localnet", "-")
	}
	// kube-proxy sets these, as it does route_localnet, and its clean-up leaves them.
	set("net/netfilter/nf_conntrack_tcp_timeout_established", "-")
	set("net/netfilter/nf_conntrack_tcp_timeout_close_wait", "-")
	if s.resetsLongTransfers(known) {
		set("net/netfilter/nf_conntrack_tcp_be_liberal", "on-if-present")
	}
	if !known.SharedKernel {
		if !s.Network.Builtin && known.Modules[BridgeFilterModule] {
			set("net/bridge/bridge-nf-call-iptables", "1")
			set("net/bridge/bridge-nf-call-ip6tables", "1")
		}
		// Root's containers share these with kubelet and containerd, and distributions size them for a desktop.
		set("fs/inotify/max_user_instances", "at-least-8192")
		set("fs/inotify/max_user_watches", "at-least-524288")
		// A node speaks to every other, and the kernel's table of neighbours holds 1,024, with the pods among them.
		if len(s.Network.Nodes) > manyNodes {
			for _, address := range s.Self.Addresses {
				table := "net/ipv4/neigh/default/"
				if address.Addr().Is6() {
					table = "net/ipv6/neigh/default/"
				}
				set(table+"gc_thresh3", "at-least-16384")
				set(table+"gc_thresh2", "at-least-8192")
			}
		}
		for _, key := range []string{"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops", "net/netfilter/nf_conntrack_max"} {
			set(key, "-")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Host.Sysctls)) {
		fmt.Fprintln(&lines, key, strings.Join(strings.Fields(s.Host.Sysctls[key]), " "))
	}
	return lines.String()
}

// resetsLongTransfers reports whether a late packet can end a connection through a Service. Before
// Linux 6.1 conntrack disowns such a packet, and only kube-proxy's iptables mode then drops it.
// kube-proxy's own tcpBeLiberal would keep it from starting where the setting is absent.
func (s Spec) resetsLongTransfers(known *facts.Facts) bool {
	kernel, err := version.ParseGeneric(known.Kernel)
	return err == nil && kernel.LessThan(version.MajorMinor(6, 1)) && s.Kubeadm.Proxy.Mode == "nftables" && !s.Kubeadm.Cluster.Proxy.Disabled
}

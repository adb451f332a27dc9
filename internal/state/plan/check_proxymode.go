package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/desired"
)

// kernels picks the best proxy mode that every kernel can run. A running cluster keeps its own.
func (p *planner) kernels() desired.Kernels {
	if p.previous != nil && p.established() {
		return desired.Kernels{ProxyMode: p.previous.ProxyMode, Shared: p.previous.SharedKernel}
	}
	anyNode := func(test func(*facts.Facts) bool) bool {
		return slices.ContainsFunc(p.Members(), func(m *Node) bool { return m.Facts != nil && test(m.Facts) })
	}
	kernels := desired.Kernels{ProxyMode: p.Base.ProxyModes[0], Shared: anyNode(func(f *facts.Facts) bool { return f.SharedKernel })}
	modes := p.Base.ProxyModes
	lacksIPTables := func(f *facts.Facts) bool { return !f.SharedKernel && !f.Modules[install.IPTablesModule] }
	if slices.Contains(modes, "iptables") && !anyNode(lacksIPTables) && (p.othersExpectIPTables() || (anyNode(hasNewNFT) && !p.Base.ProxyReadsNewRules())) {
		modes = []string{"iptables"}
	}
	for _, mode := range modes {
		if !anyNode(func(f *facts.Facts) bool { return proxyModeNeeds(p, f, mode) != "" }) {
			kernels.ProxyMode = mode
			break
		}
	}
	return kernels
}

// othersExpectIPTables is for a pod network of the user's, since Calico's usual dataplane works beside no
// other mode. One that a backup brings is set up for the mode that it ran with.
func (p *planner) othersExpectIPTables() bool {
	return !p.HasPodNetwork() && (p.request.Backup == nil || p.request.Backup.Record.ProxyMode != "nftables")
}

func hasNewNFT(known *facts.Facts) bool {
	nft, err := version.ParseGeneric(known.NFTVersion)
	return err == nil && nft.AtLeast(version.MustParseGeneric("1.1.3"))
}

// proxyModeNeeds names what the kernel is known to lack for a mode of kube-proxy, if anything.
func proxyModeNeeds(p *planner, known *facts.Facts, mode string) string {
	switch mode {
	case "nftables":
		if kernel, err := version.ParseGeneric(known.Kernel); err == nil && kernel.LessThan(version.MajorMinor(5, 13)) {
			return "Linux 5.13"
		}
		options := []string{"CONFIG_NFT_NUMGEN", "CONFIG_NFT_FIB_IPV4"}
		if slices.ContainsFunc(p.File.Spec.Network.ServicePrefixes(), func(p netip.Prefix) bool { return p.Addr().Is6() }) {
			options = append(options, "CONFIG_NFT_FIB_IPV6")
		}
		return strings.Join(slices.DeleteFunc(options, func(option string) bool { return !slices.Contains(known.UnsetOptions, option) }), " and ")
	case "ipvs":
		if !known.Modules[install.IPVSModule] {
			return "the module " + install.IPVSModule
		}
	}
	return ""
}

// newNFTCure offers a base from a folder no newer Kubernetes, since its kube-proxy runs the folder's nft.
func newNFTCure(p *planner) string {
	const fixed = "Kubernetes 1.35.12, 1.36.8, 1.37.3 or later"
	switch {
	case base.IsUpstream(p.Base):
		return "use " + fixed
	case p.established() || slices.Contains(p.Base.ProxyModes, "iptables"):
		return "remove that nft and its rules, or use a base of " + fixed + " that is made without --from"
	}
	return "remove that nft and its rules, or give the base iptables mode with lib/xtables in its --from folder"
}

func checkProxyMode(p *planner, node *Node) []error {
	known := node.Facts
	mode := string(p.Kubeadm.Proxy.Mode)
	needs := proxyModeNeeds(p, known, mode)
	if mode == "nftables" && !p.Kubeadm.Cluster.Proxy.Disabled && !node.Installed() && hasNewNFT(known) && !p.Base.ProxyReadsNewRules() {
		return []error{fmt.Errorf("the kube-proxy of %s crashes in nftables mode on rules that the host's nft %s has written: %s",
			p.BaseImage.Name, known.NFTVersion, newNFTCure(p))}
	}
	if needs == "" || p.Kubeadm.Cluster.Proxy.Disabled {
		return checkHostPorts(p, node)
	}
	cure := "use another kernel, or a base that has iptables mode, as those made without --from do"
	if p.established() {
		cure = "use another kernel, since a running cluster keeps its mode"
	} else if i := slices.IndexFunc(p.Base.ProxyModes, func(other string) bool { return proxyModeNeeds(p, known, other) == "" }); i >= 0 {
		cure = fmt.Sprintf("set `mode: %s` in KubeProxyConfiguration", p.Base.ProxyModes[i])
	}
	return []error{fmt.Errorf("kernel %s cannot run kube-proxy's %s mode, which needs %s: %s", known.Kernel, mode, needs, cure)}
}

// checkHostPorts finds a new node on which portmap could use neither of its backends.
func checkHostPorts(p *planner, node *Node) []error {
	const option = "CONFIG_NFT_FIB_IPV4"
	if !p.HasPodNetwork() || node.Installed() || node.Facts.Programs["iptables"] || !slices.Contains(node.Facts.UnsetOptions, option) {
		return nil
	}
	return []error{fmt.Errorf("kernel %s lacks %s, so the pods' host ports need iptables on the node: install it", node.Facts.Kernel, option)}
}

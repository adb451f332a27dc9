package phases

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// proxyModeNeeds names what the kernel is known to lack for a mode of kube-proxy, if anything.
func proxyModeNeeds(state *run.Cluster, known *facts.Facts, mode string) string {
	switch mode {
	case "nftables":
		if kernel, err := version.ParseGeneric(known.Kernel); err == nil && kernel.LessThan(version.MajorMinor(5, 13)) {
			return "Linux 5.13"
		}
		options := []string{"CONFIG_NFT_NUMGEN", "CONFIG_NFT_FIB_IPV4"}
		if slices.ContainsFunc(state.File.Spec.Network.ServicePrefixes(), func(p netip.Prefix) bool { return p.Addr().Is6() }) {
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

func judgeProxyMode(state *run.Cluster, known *facts.Facts, from *base.Base) error {
	mode := string(state.Kubeadm.Proxy.Mode)
	needs := proxyModeNeeds(state, known, mode)
	if needs == "" || state.Kubeadm.Cluster.Proxy.Disabled {
		return nil
	}
	cure := "use another kernel, or a base that has iptables mode, as those made without --from do"
	if state.Leader.Established() {
		cure = "use another kernel, since a running cluster keeps its mode"
	} else if i := slices.IndexFunc(from.ProxyModes, func(other string) bool { return proxyModeNeeds(state, known, other) == "" }); i >= 0 {
		cure = fmt.Sprintf("set `mode: %s` in KubeProxyConfiguration", from.ProxyModes[i])
	}
	return waivable(state, "kernel", fmt.Errorf("kernel %s cannot run kube-proxy's %s mode, which needs %s: %s", known.Kernel, mode, needs, cure))
}

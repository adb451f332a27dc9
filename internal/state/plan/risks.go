package plan

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image/download"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// warnOfRisks tells of what often breaks a cluster, but not so surely that the run is refused.
// Each risk is told once, with all its nodes.
func (p *planner) warnOfRisks() {
	for _, riskOf := range []func(*planner, *Node) string{firewallRisk, vrrpRisk, bridgeFilterRisk, loopbackProxyRisk, etcdUpgradeRisk} {
		var risks []string
		nodes := map[string][]string{}
		for _, node := range p.Members() {
			if node.Facts == nil {
				continue
			}
			if risk := riskOf(p, node); risk != "" {
				if nodes[risk] == nil {
					risks = append(risks, risk)
				}
				nodes[risk] = append(nodes[risk], node.Label())
			}
		}
		for _, risk := range risks {
			p.warn(strings.Join(nodes[risk], ", ") + ": " + risk)
		}
	}
}

// firewallRisk covers the traffic of pods, which Preflight cannot try.
func firewallRisk(p *planner, node *Node) string {
	spec := p.File.Spec
	if node.Facts.Firewall == "" || spec.Firewall == clusterfile.FirewallOpen || node.Running() || slices.Contains(p.request.Waived, "firewall") {
		return ""
	}
	return fmt.Sprintf("%s is active, and may block pods: let traffic from and to %s pass, or set `firewall: open`", node.Facts.Firewall, spec.Network.PodSubnet)
}

func bridgeFilterRisk(p *planner, node *Node) string {
	known := node.Facts
	if p.File.Spec.Network.CNI == clusterfile.CNIBuiltin || known.SharedKernel || known.Modules[install.BridgeFilterModule] ||
		node.Running() || slices.Contains(p.request.Waived, "kernel") {
		return ""
	}
	return "the kernel lacks " + install.BridgeFilterModule + ", which many pod networks need: install its modules (kernel-modules-extra on RHEL 10 and its kin)"
}

// loopbackProxyRisk does not show the proxy's address, which may hold a password.
func loopbackProxyRisk(_ *planner, node *Node) string {
	if !node.Disposable || node.Running() {
		return ""
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		address := cmp.Or(node.Host.Env[name], node.Host.Env[strings.ToLower(name)], node.Facts.Proxy[name])
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		if proxy, err := url.Parse(address); err == nil && download.IsLoopback(proxy.Host) {
			return name + " names a loopback address, which in a container is the node itself, so pulls will fail: under env, set it to an address that nodes can reach"
		}
	}
	return ""
}

// etcdUpgradeRisk goes by etcd's guide to 3.7, for members that run both versions side by side.
func etcdUpgradeRisk(p *planner, node *Node) string {
	const safe = "3.6.11"
	if node.Upgrade == nil || Minor(node.Upgrade.To.Etcd) != 7 ||
		!slices.ContainsFunc(p.Members(), func(m *Node) bool { return m != node && m.Host.IsMaster() }) {
		return ""
	}
	if runs, err := version.ParseGeneric(node.Upgrade.From.Etcd); err != nil || runs.AtLeast(version.MustParseGeneric(safe)) {
		return ""
	}
	return fmt.Sprintf("etcd %s may not survive a rolling upgrade to 3.7: etcd asks for %s or later first", node.Upgrade.From.Etcd, safe)
}

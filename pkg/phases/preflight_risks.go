package phases

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image/download"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// warnOfRisks tells of what often breaks a cluster, but not so surely that the run is refused.
// Each risk is told once, with all its nodes.
func warnOfRisks(task *run.Task) {
	state := task.Cluster()
	for _, riskOf := range []func(*run.Cluster, *run.Member) string{firewallRisk, bridgeFilterRisk, loopbackProxyRisk, etcdUpgradeRisk} {
		var risks []string
		nodes := map[string][]string{}
		for _, member := range state.Members {
			if member.Facts == nil {
				continue
			}
			if risk := riskOf(state, member); risk != "" {
				if nodes[risk] == nil {
					risks = append(risks, risk)
				}
				nodes[risk] = append(nodes[risk], member.Label())
			}
		}
		for _, risk := range risks {
			task.Warn(strings.Join(nodes[risk], ", ") + ": " + risk)
		}
	}
}

// firewallRisk covers the traffic of pods, which judgeReach cannot try.
func firewallRisk(state *run.Cluster, member *run.Member) string {
	spec := state.File.Spec
	if member.Facts.Firewall == "" || spec.Firewall == clusterfile.FirewallOpen || member.Started() || slices.Contains(state.Waived, "firewall") {
		return ""
	}
	return fmt.Sprintf("%s is active, and may block pods: let traffic from and to %s pass, or set `firewall: open`", member.Facts.Firewall, spec.Network.PodSubnet)
}

func bridgeFilterRisk(state *run.Cluster, member *run.Member) string {
	known := member.Facts
	if state.File.Spec.Network.CNI == clusterfile.CNIBuiltin || known.SharedKernel || known.Modules[install.BridgeFilterModule] ||
		member.Started() || slices.Contains(state.Waived, "kernel") {
		return ""
	}
	return "the kernel lacks " + install.BridgeFilterModule + ", which many pod networks need: install its modules (kernel-modules-extra on RHEL 10 and its kin)"
}

// loopbackProxyRisk does not show the proxy's address, which may hold a password.
func loopbackProxyRisk(_ *run.Cluster, member *run.Member) string {
	if !member.Disposable || member.Started() {
		return ""
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		address := cmp.Or(member.Host.Env[name], member.Host.Env[strings.ToLower(name)], member.Facts.Proxy[name])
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
func etcdUpgradeRisk(state *run.Cluster, member *run.Member) string {
	const safe = "3.6.11"
	if member.Roll == nil || minorOf(member.Roll.To.Etcd) != 7 ||
		!slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m != member && m.Host.IsMaster() }) {
		return ""
	}
	if runs, err := version.ParseGeneric(member.Roll.From.Etcd); err != nil || runs.AtLeast(version.MustParseGeneric(safe)) {
		return ""
	}
	return fmt.Sprintf("etcd %s may not survive a rolling upgrade to 3.7: etcd asks for %s or later first", member.Roll.From.Etcd, safe)
}

package install

import (
	"cmp"
	"context"
	"net/netip"
	"strconv"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/infradriver"
)

// PolicyQueue is the number of the queue in which packets wait for the enforcer of NetworkPolicy. slipway-policy has it too.
const PolicyQueue = 171

const policyProgram = privateDir + "/bin/slipway-policy"

// The modules with which a packet gets into that queue: the first, and then the second or else the third.
var (
	QueueModule         = facts.Module{Name: "nfnetlink_queue", Option: "NETFILTER_NETLINK_QUEUE"}
	NFTQueueModule      = facts.Module{Name: "nft_queue", Option: "NFT_QUEUE"}
	IPTablesQueueModule = facts.Module{Name: "xt_NFQUEUE", Option: "NETFILTER_XT_TARGET_NFQUEUE"}
)

// policyRules are empty unless the node is to enforce NetworkPolicy.
func (s Spec) policyRules() string {
	if !s.Network.EnforcesPolicy {
		return ""
	}
	// The first two addresses of a range are the node's own.
	type podRange struct {
		Pods            netip.Prefix
		Tunnel, Gateway netip.Addr
	}
	var ranges []podRange
	for _, pods := range s.Self.PodCIDRs {
		ranges = append(ranges, podRange{pods, pods.Addr(), pods.Addr().Next()})
	}
	return string(render("policy.nft.tmpl", struct {
		Ranges                 []podRange
		Services               []netip.Prefix
		Ends                   []string
		API, Node, Credentials string
		Spare                  int
		EarlyDNS               bool
	}{
		ranges, s.Network.ServiceSubnets, []string{"saddr", "daddr"},
		s.Kubeadm.Cluster.ControlPlaneEndpoint, s.Self.Name, s.Kubeadm.KubeletClientCert(s.Self.Master, s.Host.KubeletArgs), s.spareAddresses(), ChecksDNSEarly(s.Kubeadm),
	}))
}

// ChecksDNSEarly reports whether DNS queries go to the enforcer in prerouting. IPVS has not chosen their pod by then.
func ChecksDNSEarly(config *kubeadm.Config) bool { return config.Proxy.Mode != "ipvs" }

// spareAddresses counts those of the node's IPv4 range that its running pods can never need.
func (s Spec) spareAddresses() int {
	// The margin is for the node's own, the traffic test's, and those of pods that are ending.
	const usualPods, margin = 110, 32
	byFlag, _ := strconv.Atoi(s.Host.KubeletArgs["max-pods"])
	most := cmp.Or(byFlag, int(s.Kubeadm.Kubelet.MaxPods), usualPods)
	for _, pods := range s.Self.PodCIDRs {
		if pods.Addr().Is4() {
			return max(0, 1<<(32-pods.Bits())-most-margin)
		}
	}
	return 0
}

// EnforcesPolicy asks a node anew for the fact of that name.
func EnforcesPolicy(ctx context.Context, node infradriver.Node) (bool, error) {
	said, err := command.Output(ctx, node, infradriver.Command{Argv: []string{policyProgram, "check"}})
	return strings.TrimSpace(said) == "enforces", err
}

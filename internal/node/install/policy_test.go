package install

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

func TestPolicyRulesCoverEachFamily(t *testing.T) {
	spec := Spec{
		Kubeadm: &kubeadm.Config{},
		Network: Network{EnforcesPolicy: true, ServiceSubnets: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/22"), netip.MustParsePrefix("fd10:96::/112")}},
		Self:    Peer{PodCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.1.0/24"), netip.MustParsePrefix("fd10:244:0:1::/64")}},
	}
	rules := spec.policyRules()
	for _, want := range []string{
		"# families: ip ip6\n", "# spare: 114\n",
		"ip saddr 100.64.1.0/24 ip saddr != { 100.64.1.0, 100.64.1.1 } ip saddr != @unselected_ip goto ask",
		"ip6 daddr fd10:244:0:1::/64 ip6 daddr != { fd10:244:0:1::, fd10:244:0:1::1 } ip6 daddr != @unselected_ip6 goto ask",
	} {
		if !strings.Contains(rules, want) {
			t.Errorf("the rules lack %q:\n%s", want, rules)
		}
	}
	for _, setting := range regexp.MustCompile(`\$\(setting (\w+)\)`).FindAllStringSubmatch(string(asset("slipway-policy.sh")), -1) {
		if !strings.Contains(rules, "# "+setting[1]+": ") {
			t.Errorf("the rules lack the setting %s, which slipway-policy reads", setting[1])
		}
	}
	if spec.Kubeadm.Proxy.Mode = "ipvs"; strings.Contains(spec.policyRules(), "dport 53") {
		t.Error("with IPVS, DNS queries are checked before they have their pod")
	}
	if spec.Network.EnforcesPolicy = false; spec.policyRules() != "" {
		t.Error("there are rules with policy off")
	}
}

func TestTheRulesUseTheEnforcersQueue(t *testing.T) {
	if want := "\nqueue=" + strconv.Itoa(PolicyQueue) + "\n"; !strings.Contains(string(asset("slipway-policy.sh")), want) {
		t.Errorf("slipway-policy lacks %q", want)
	}
}

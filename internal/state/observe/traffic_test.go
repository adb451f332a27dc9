package observe

import (
	"fmt"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/podprobe"
	"github.com/slipway/slipway/internal/state/snapshot"
)

func TestPodsNeedResolveOnlyWhatTheHostDoes(t *testing.T) {
	silent, known, failing := podprobe.Outcome{Failure: "no answer"}, podprobe.Outcome{}, podprobe.Outcome{Code: dnsmessage.RCodeServerFailure}
	byHost := hostTries(netip.MustParseAddr("192.0.2.53"), &facts.Facts{Hostname: "box"})
	for name, test := range map[string]struct {
		node      string
		forwards  bool
		own, root podprobe.Outcome
		want      string
	}{
		"a closed network":           {"a", true, silent, silent, ""},
		"a resolver without uplink":  {"a", true, failing, failing, "box. at 192.0.2.53;"},
		"one that knows the host":    {"a", true, known, silent, "box. at 192.0.2.53;box. at 100.64.0.2;"},
		"one that knows the world":   {"a", true, podprobe.Outcome{Code: dnsmessage.RCodeNameError}, known, "box. at 192.0.2.53;. at 100.64.0.2;"},
		"a node without CoreDNS":     {"b", true, known, known, "box. at 192.0.2.53;"},
		"a Corefile without forward": {"a", false, known, known, "box. at 192.0.2.53;"},
	} {
		network := &kube.PodNetwork{DNS: &kube.DNS{}, ForwardsDNS: test.forwards, DNSPods: []kube.DNSPod{{Node: "a", Address: netip.MustParseAddr("100.64.0.2")}}}
		var got string
		for _, each := range outsideTrials(network, test.node, byHost, []podprobe.Outcome{test.own, test.root}) {
			got += fmt.Sprintf("%s at %s;", each.Name, each.To.Addr())
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhichAnswersOfDNSPass(t *testing.T) {
	for _, test := range []struct {
		path   snapshot.TrafficPath
		code   dnsmessage.RCode
		passes bool
	}{
		{snapshot.ToClusterDNS, dnsmessage.RCodeSuccess, true},
		{snapshot.ToClusterDNS, dnsmessage.RCodeNameError, false},
		{snapshot.ToResolver, dnsmessage.RCodeServerFailure, true},
		{snapshot.ToOutsideName, dnsmessage.RCodeNameError, true},
		{snapshot.ToOutsideName, dnsmessage.RCodeServerFailure, false},
	} {
		if why := (trial{path: test.path}).failure(podprobe.Outcome{Code: test.code}); (why == "") != test.passes {
			t.Errorf("%+v: got %q", test, why)
		}
	}
}

package install

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
)

func TestANodeThatMissedAChangeHasDrifted(t *testing.T) {
	peer := func(name, address, pods string, master bool) Peer {
		return Peer{name, []netip.Prefix{netip.MustParsePrefix(address)}, []netip.Prefix{netip.MustParsePrefix(pods)}, master}
	}
	self, near, far := peer("self", "192.0.2.2/24", "10.0.0.0/24", false), peer("near", "192.0.2.3/24", "10.0.1.0/24", true), peer("far", "198.51.100.4/24", "10.0.2.0/24", false)
	then := Spec{Self: self, Network: Network{Builtin: true, VIP: netip.MustParseAddr("10.9.9.9"), Nodes: []Peer{self, near, far}}}
	known := &facts.Facts{}
	known.Contents = map[string][]byte{routesPath: []byte(then.routes(known)), haproxyPath: then.haproxyConfig()}
	for want, nodes := range map[string][]Peer{
		"":                                     {self, near, far},
		"there is no route to the pods of new": {self, near, peer("new", "192.0.2.5/24", "10.0.3.0/24", false)},
		"there is no route to the pods of heir; the API's balancer lacks heir": {self, peer("heir", "192.0.2.30/24", "10.0.1.0/24", true)},
	} {
		if got := strings.Join(Network{Builtin: true, Nodes: nodes}.Drift("self", known), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

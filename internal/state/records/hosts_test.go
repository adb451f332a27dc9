package records

import (
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestAHostIsItsLoginOrElseItsName(t *testing.T) {
	login := Login{Address: "192.0.2.1", Port: 22}
	nodes := []Node{{Name: "old", SSH: login, Leaving: true}, {Name: "new", SSH: login}, {Name: "container"}}
	all, staying := HostsOf(nodes), HostsWhere(nodes, func(n Node) bool { return !n.Leaving })
	for _, test := range []struct {
		host         clusterfile.Host
		first, stays string
	}{
		{clusterfile.Host{Name: "renamed", Address: "192.0.2.1", Port: 22}, "old", "new"},
		{clusterfile.Host{Name: "old", Address: "192.0.2.1", Port: 2222}, "", ""},
		{clusterfile.Host{Name: "container"}, "container", "container"},
		{clusterfile.Host{Name: "new"}, "", ""},
	} {
		if first, stays := all.Node(test.host).Name, staying.Node(test.host).Name; first != test.first || stays != test.stays || all.Has(test.host) != (first != "") {
			t.Errorf("%+v: got %q and %q", test.host, first, stays)
		}
	}
}

package install

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func prefixes(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

func behindARouter(s *Spec) {
	s.Network.Nodes[2].Addresses[0] = netip.MustParsePrefix("198.51.100.7/24")
}

func dualStack(s *Spec) {
	s.Network.PodSubnets, s.Network.ServiceSubnets = prefixes("100.64.0.0/14", "fd00:64::/56"), prefixes("10.96.0.0/22", "fd00:96::/112")
	for i := range s.Network.Nodes {
		node := &s.Network.Nodes[i]
		node.Addresses = append(node.Addresses, prefixes(fmt.Sprintf("2001:db8::%d/64", i+2))...)
		node.PodCIDRs = append(node.PodCIDRs, prefixes(fmt.Sprintf("fd00:64:0:%d::/64", i))...)
	}
}

func openFirewall(s *Spec) { s.Host.OpenFirewall = true }

func withClusterRegistry(s *Spec) { s.Host.RegistryPort = 5001 }

func anotherPodNetwork(s *Spec) { s.Network.Builtin = false }

func withRegistries(s *Spec) {
	s.Runtime.Registries = []clusterfile.Registry{
		{Host: "docker.io", Mirrors: []string{"https://b.test:5000/v2/hub", "http://a.test"}, Username: "me", Password: `it's "a" \ b`},
		{Host: "b.test:5000", CA: "the CA\n", IP: netip.MustParseAddr("192.0.2.50")},
		{Host: "a.test", PlainHTTP: true},
	}
}

// Each golden file has the files that differ from a plain master's.
func TestWhatASettingChanges(t *testing.T) {
	master, _ := specs(t)
	plain := newNode(t, master)
	plain.install(master)
	for name, test := range map[string]struct {
		changes  []func(*Spec)
		firewall facts.Firewall
	}{
		"vxlan":                 {[]func(*Spec){behindARouter}, facts.UFW},
		"dual-stack":            {[]func(*Spec){dualStack}, ""},
		"firewalld":             {[]func(*Spec){dualStack, behindARouter, openFirewall, withClusterRegistry}, facts.Firewalld},
		"ufw":                   {[]func(*Spec){openFirewall, withClusterRegistry}, facts.UFW},
		"ufw-without-cni":       {[]func(*Spec){dualStack, openFirewall, anotherPodNetwork}, facts.UFW},
		"firewalld-without-cni": {[]func(*Spec){openFirewall, anotherPodNetwork, withClusterRegistry}, facts.Firewalld},
		"registries":            {[]func(*Spec){withRegistries}, ""},
	} {
		spec := master
		spec.Network.Nodes = []Peer{peer(0), peer(1), peer(2)}
		for _, change := range test.changes {
			change(&spec)
		}
		spec.Self = spec.Network.Nodes[0]
		node := newNode(t, spec)
		node.machine.Firewall = test.firewall
		node.install(spec)
		var got strings.Builder
		for _, path := range node.inventory().Files {
			if file := node.files[path]; file.File != plain.files[path].File && path != inventoryPath {
				fmt.Fprintf(&got, "==> %s %04o\n%s", path, file.Mode, file.content)
			}
		}
		wantGolden(t, name, got.String())
	}
}

func TestBothEndsAgreeOnATunnel(t *testing.T) {
	for other, want := range map[string]bool{"192.0.2.9/24": false, "192.0.2.9/25": false, "192.0.2.200/25": true, "192.0.2.9/32": true, "198.51.100.7/24": true} {
		a, b, network := peer(0), Peer{Name: "other", Addresses: prefixes(other)}, Network{Builtin: true}
		if network.Tunnelled(a, b) != want || network.Tunnelled(b, a) != want {
			t.Errorf("%s: want %t both ways", other, want)
		}
	}
}

func TestADroppedRegistryGivesTheUsersFileBack(t *testing.T) {
	plain, _ := specs(t)
	spec := plain
	withRegistries(&spec)
	settings, ca := registryPaths("b.test:5000")
	node := newNode(t, spec)
	node.put(settings, 0o644, []byte("theirs"))
	node.install(spec)
	node.install(plain)
	if _, left := node.files[ca]; left || string(node.files[settings].content) != "theirs" || slices.Contains(node.inventory().Files, settings) {
		t.Errorf("got %q after %q", node.files[settings].content, node.history)
	}
}

func TestHostPortsFollowKubeProxyWhereTheHostCan(t *testing.T) {
	spec, _ := specs(t)
	for _, test := range []struct {
		mode     proxyv1alpha1.ProxyMode
		iptables bool
		want     string
	}{{"nftables", true, "nftables"}, {"iptables", true, "iptables"}, {"ipvs", true, "iptables"}, {"iptables", false, "nftables"}} {
		spec.Kubeadm.Proxy.Mode = test.mode
		config := string(spec.cniConfig(&facts.Facts{Programs: map[string]bool{"iptables": test.iptables}}))
		if !strings.Contains(config, `"backend": "`+test.want+`"`) {
			t.Errorf("%+v: got %s", test, config)
		}
	}
}

package install

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

// The ports on which nodes reach each other.
const (
	KubeletPort    = 10250
	EtcdClientPort = 2379
	EtcdPeerPort   = 2380
	// SpeakerPort is the load balancer's, for both TCP and UDP.
	SpeakerPort = 7946

	proxyHealthPort = 10256
	lastPort        = 65535
)

const (
	firewalldIn   = "/etc/firewalld/policies/slipway-in.xml"
	firewalldPods = "/etc/firewalld/policies/slipway-pods.xml"
	// firewalldLinks is a zone, which slipway-firewall installs.
	firewalldLinks = hostDir + "/firewalld-links.xml"
	// firewallDrift is what slipway-firewall says when a rule is missing.
	firewallDrift = "firewall rules"
)

type portRange struct {
	First, Last int
	Protocol    string
}

func tcpPort(port int) portRange { return portRange{port, port, "tcp"} }

// Join writes the range with a firewall's own sign.
func (r portRange) Join(sign string) string {
	if r.First == r.Last {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprint(r.First, sign, r.Last)
}

// openings are what a node's firewall must admit.
type openings struct {
	// Public ports are open to all.
	Public []portRange
	Nodes  []nodeOpening
	// VRRP comes from these masters.
	VRRP []netip.Addr
	// Pods and PodLinks are where pods' packets come from. They may be forwarded, and reach every port but the RegistryPort.
	Pods         []netip.Prefix
	PodLinks     []string
	RegistryPort int
}

// PodPorts are listed, since a rule that denies would depend on its place among the others.
func (o openings) PodPorts() []portRange {
	ports := []portRange{{1, o.RegistryPort - 1, "tcp"}, {o.RegistryPort + 1, lastPort, "tcp"}, {1, lastPort, "udp"}}
	return slices.DeleteFunc(ports, func(r portRange) bool { return r.First > r.Last })
}

// nodeOpening admits another node to some ports, or to all if it lists none.
type nodeOpening struct {
	Address netip.Addr
	Ports   []portRange
}

// podLinks names the links of Calico, Cilium and flannel, with + for any ending. Such a pod network
// may take its addresses from a pool of its own, which no setting here tells of.
func (n Network) podLinks() []string {
	if n.Builtin {
		return nil
	}
	return []string{"cali+", "tunl0", "vxlan.calico", "lxc+", "cilium_+", "cni0", "flannel.+"}
}

func (s Spec) openings() openings {
	first, last := s.Kubeadm.NodePorts()
	open := openings{
		Public: []portRange{tcpPort(proxyHealthPort), {first, last, "tcp"}, {first, last, "udp"}},
		Pods:   s.Network.PodSubnets, PodLinks: s.Network.podLinks(),
	}
	forNodes := []portRange{tcpPort(KubeletPort)}
	if s.Self.Master {
		open.Public = append(open.Public, tcpPort(APIPort))
		if s.Kubeadm.ExternalEtcd() == nil {
			forNodes = append(forNodes, portRange{EtcdClientPort, EtcdPeerPort, "tcp"})
		}
		if port := s.Host.RegistryPort; port != 0 {
			forNodes = append(forNodes, tcpPort(port))
			open.RegistryPort = port
		}
	}
	// The node's own table admits only nodes to the tunnel.
	if len(s.tunnelPeers()) > 0 {
		open.Public = append(open.Public, portRange{tunnelPort, tunnelPort, "udp"})
	}
	if s.Host.Speaker {
		forNodes = append(forNodes, tcpPort(SpeakerPort), portRange{SpeakerPort, SpeakerPort, "udp"})
	}
	slices.SortFunc(forNodes, func(a, b portRange) int { return cmp.Compare(a.First, b.First) })
	// Another pod network has tunnels and agents at ports of its own.
	if !s.Network.Builtin {
		forNodes = nil
	}
	for _, other := range s.Network.Nodes {
		if other.Name == s.Self.Name {
			continue
		}
		for _, address := range other.Addresses {
			open.Nodes = append(open.Nodes, nodeOpening{address.Addr(), forNodes})
		}
		if address := other.AddressLike(s.Network.FloatingIP).Addr(); s.floats() && other.Master && address.IsValid() {
			open.VRRP = append(open.VRRP, address)
		}
	}
	return open
}

// firewallPaths exist only while the Clusterfile asks for them.
func firewallPaths() []string {
	return []string{firewalldIn, firewalldPods, firewalldLinks, hostDir + "/ufw"}
}

// firewallFiles open the firewall that is active, if the user asked for that.
func (s Spec) firewallFiles(known *facts.Facts) (files []wanted) {
	if !s.Host.OpenFirewall {
		return nil
	}
	switch open := s.openings(); known.Firewall {
	case facts.Firewalld:
		files = []wanted{
			text(firewalldIn, 0o644, render("firewalld-in.xml.tmpl", open), firewallItself),
			text(firewalldPods, 0o644, render("firewalld-pods.xml.tmpl", open), firewallItself),
		}
		if len(open.PodLinks) > 0 {
			files = append(files, text(firewalldLinks, 0o644, render("firewalld-links.xml.tmpl", open), firewallItself))
		}
	case facts.UFW:
		files = []wanted{text(hostDir+"/ufw", 0o644, []byte(open.ufwRules()), firewallItself)}
	}
	return files
}

// ufwRules are in the words of `ufw show added`, against which they are compared.
func (o openings) ufwRules() string {
	var rules strings.Builder
	// Each rule takes ufw a while, so one has all the ports of a protocol.
	allow := func(source string, ports []portRange) {
		for _, protocol := range []string{"tcp", "udp"} {
			var list []string
			for _, each := range ports {
				if each.Protocol == protocol {
					list = append(list, each.Join(":"))
				}
			}
			if len(list) > 0 {
				fmt.Fprintf(&rules, "allow %s to any port %s proto %s\n", source, strings.Join(list, ","), protocol)
			}
		}
	}
	for _, ports := range o.Public {
		fmt.Fprintf(&rules, "allow %s/%s\n", ports.Join(":"), ports.Protocol)
	}
	for _, node := range o.Nodes {
		// Many versions of ufw have no word for VRRP, and so can admit it only with all else.
		if allow("from "+node.Address.String(), node.Ports); len(node.Ports) == 0 || slices.Contains(o.VRRP, node.Address) {
			fmt.Fprintf(&rules, "allow from %s\n", node.Address)
		}
	}
	for _, pods := range o.Pods {
		allow("from "+pods.String(), o.PodPorts())
		fmt.Fprintf(&rules, "route allow from %[1]s\nroute allow to %[1]s\n", pods)
	}
	for _, link := range o.PodLinks {
		allow("in on "+link, o.PodPorts())
		fmt.Fprintf(&rules, "route allow in on %[1]s\nroute allow out on %[1]s\n", link)
	}
	return rules.String()
}

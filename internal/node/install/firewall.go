package install

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

// The ports on which nodes reach each other.
const (
	KubeletPort    = 10250
	EtcdClientPort = 2379
	EtcdPeerPort   = 2380

	proxyHealthPort = 10256
)

const (
	firewalldIn   = "/etc/firewalld/policies/slipway-in.xml"
	firewalldPods = "/etc/firewalld/policies/slipway-pods.xml"
	// firewallDrift is what slipway-firewall says when a rule is missing.
	firewallDrift = "firewall rules"
)

type portRange struct {
	First, Last int
	Protocol    string
}

func (s Spec) openPorts() []portRange {
	tcp := func(port int) portRange { return portRange{port, port, "tcp"} }
	first, last := s.Kubeadm.NodePorts()
	ports := []portRange{tcp(KubeletPort), tcp(proxyHealthPort), {first, last, "tcp"}, {first, last, "udp"}}
	if s.Self.Master {
		ports = append(ports, tcp(APIPort))
		if s.Host.RegistryPort != 0 {
			ports = append(ports, tcp(s.Host.RegistryPort))
		}
	}
	if s.Self.Master && s.Kubeadm.ExternalEtcd() == nil {
		ports = append(ports, portRange{EtcdClientPort, EtcdPeerPort, "tcp"})
	}
	if len(s.tunnelPeers()) > 0 {
		ports = append(ports, portRange{tunnelPort, tunnelPort, "udp"})
	}
	return ports
}

// firewallFiles open the firewall that is active, if the user asked for that.
func (s Spec) firewallFiles(known *facts.Facts) []wanted {
	if !s.Host.OpenFirewall {
		return nil
	}
	switch known.Firewall {
	case facts.Firewalld:
		data := struct {
			Ports []portRange
			Pods  []netip.Prefix
		}{s.openPorts(), s.Network.PodSubnets}
		return []wanted{
			text(firewalldIn, 0o644, render("firewalld-in.xml.tmpl", data), firewallItself),
			text(firewalldPods, 0o644, render("firewalld-pods.xml.tmpl", data), firewallItself),
		}
	case facts.UFW:
		// In the words of `ufw show added`, against which they are compared.
		var rules strings.Builder
		for _, ports := range s.openPorts() {
			if ports.First == ports.Last {
				fmt.Fprintf(&rules, "allow %d/%s\n", ports.First, ports.Protocol)
			} else {
				fmt.Fprintf(&rules, "allow %d:%d/%s\n", ports.First, ports.Last, ports.Protocol)
			}
		}
		for _, pods := range s.Network.PodSubnets {
			fmt.Fprintf(&rules, "allow from %[1]s\nroute allow from %[1]s\nroute allow to %[1]s\n", pods)
		}
		return []wanted{text(hostDir+"/ufw", 0o644, []byte(rules.String()), firewallItself)}
	}
	return nil
}

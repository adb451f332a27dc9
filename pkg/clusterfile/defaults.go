package clusterfile

import (
	"cmp"
	"net/netip"
	"strings"
)

// DefaultImage is the base image of a cluster made from flags that name none.
const DefaultImage = "kubernetes:v1.34.3"

func loopback() netip.Addr { return netip.MustParseAddr("127.0.0.1") }

func (c *Clusterfile) applyDefaults(r *report) {
	s := &c.Spec
	s.SSH.User = cmp.Or(s.SSH.User, "root")
	s.SSH.Port = cmp.Or(s.SSH.Port, 22)
	s.Network.CNI = cmp.Or(s.Network.CNI, CNIBuiltin)
	s.Network.PodSubnet = cmp.Or(s.Network.PodSubnet, "100.64.0.0/14")
	s.Network.ServiceSubnet = cmp.Or(s.Network.ServiceSubnet, "10.96.0.0/22")
	s.API.ListenAddress = cmp.Or(s.API.ListenAddress, loopback())
	s.API.VIP = cmp.Or(s.API.VIP, netip.MustParseAddr("10.103.97.2"))
	s.PKI.Validity = cmp.Or(s.PKI.Validity, Duration(5*year))
	s.Engine.Cache = cmp.Or(s.Engine.Cache, new(true))
	if !r.given("spec.engine.maxParallelDownloads") {
		s.Engine.MaxParallelDownloads = 3
	}
	for _, group := range s.Hosts {
		if group.Container != nil {
			group.Container.FQDN = strings.ToLower(strings.TrimSuffix(group.Container.FQDN, "."))
		}
	}
}

//go:build e2e && full && latest

package e2e

import (
	"fmt"
	"testing"
)

// ownRules has a set as a new nft writes it, which an older one may crash on.
const ownRules = `table inet mine {
	set friends { type ipv4_addr . inet_service; elements = { 10.77.1.1 . 22 } }
	chain input { type filter hook input priority 0; ip saddr . tcp dport @friends accept; }
}`

func startDebian(t *testing.T, release string, n int) []string {
	t.Setenv("LAB_DEBIAN", release)
	hosts := startHosts(t, n)
	wantEqual(t, "Debian's release", shell{}.must(t, "docker", "exec", hostContainer(hosts[0]), "sh", "-c", ". /etc/os-release; echo $VERSION_ID"), release)
	return hosts
}

// A stock Debian 13 has an nft whose rules the nftables mode cannot read.
func TestDebian13WithItsOwnNFT(t *testing.T) {
	useBaseWithProxyModes(t)
	hosts := startDebian(t, "13", 2)
	for _, host := range hosts {
		shell{}.feed(t, ownRules+"\n", "docker", "exec", "--interactive", hostContainer(host), "sh", "-c", "mv /usr/lib/nft /usr/sbin && nft -f -").expect(t, 0)
	}
	followTwoHosts(t, "thirteen", hosts[0], hosts[1], "", "iptables")
}

func TestDebian13Beside12(t *testing.T) {
	older, newer := startDebian(t, "12", 2), startDebian(t, "13", 2)
	bare := hostListing(t, newer[1])
	c := newHostCluster(t, "mixed", fmt.Sprintf("\n  hosts: [{roles: [master], ips: [%s, %s]}, {roles: [node], ips: [%s, %s]}]\n", newer[0], older[0], older[1], newer[1]))
	wantReady(t, c.apply(t), 4)
	c.wantProxyMode(t, hostContainer(newer[1]), "nftables")
	c.must(t, "slipway", "load-image", "-f", c.file, busyboxFile(t))
	c.wantServices(t, nodeName(t, older[1]), nodeName(t, newer[1]), append(older, newer...)...)
	c.wantReaches(t, "server", "client")
	c.must(t, "slipway", "status", "-f", c.file)
	wantEqual(t, "changed by a second run", c.apply(t).Changed, false)

	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	wantSameListing(t, newer[1], bare)
}

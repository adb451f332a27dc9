package clusterfile

import "testing"

func TestFloatingIP(t *testing.T) {
	// The line of api is 7.
	onHosts := func(api string, more ...string) string {
		text := head + "  image: kubernetes:v1.34.3\n  hosts: [{roles: [master], ips: [192.0.2.2]}, {roles: [node], container: {}}]\n  api: {" + api + "}\n"
		for _, line := range more {
			text += "  " + line + "\n"
		}
		return text
	}
	const dualStack = `network: {podSubnet: "100.64.0.0/14,fd00:1::/56", serviceSubnet: "10.96.0.0/22,fd00:2::/112"}`
	same(t, "192.0.2.9", reload(t, mustLoad(t, onHosts("floatingIP: 192.0.2.9"))).Spec.API.FloatingIP.String())
	same(t, "2001:db8::9", mustLoad(t, onHosts(`floatingIP: "2001:DB8::9"`, dualStack)).Spec.API.FloatingIP.String())
	checkRefusals(t, []refusal{
		{onHosts("floatingIP: 127.0.0.9"), 7, "not an address that clients can reach"},
		{onHosts("floatingIP: 224.0.0.18"), 7, "not an address that clients can reach"},
		{onHosts("floatingIP: 192.0.2.9, endpoint: lb.example"), 7, "takes the place of an outside balancer"},
		{onHosts(`floatingIP: "2001:db8::9"`), 7, "an IP family that the cluster's subnets lack"},
		{onHosts("floatingIP: 100.64.0.9"), 7, "overlaps spec.network.podSubnet"},
		{onHosts("floatingIP: 10.96.0.9"), 7, "overlaps spec.network.serviceSubnet"},
		{onHosts("floatingIP: 10.103.97.2"), 7, "overlaps spec.api.vip"},
		{onHosts("floatingIP: 192.0.2.2"), 6, "192.0.2.2 overlaps spec.api.floatingIP"},
		{withSpec("api: {floatingIP: 192.0.2.9}"), 7, "those in containers publish the API"},
	})
}

package install

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

// proxyEnv passes the node's proxy variables on, with the cluster's own addresses exempt. Both
// systemd and the shell can read the result. It is nil without a proxy.
func (s Spec) proxyEnv(known *facts.Facts) []byte {
	proxy := map[string]string{}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		proxy[name] = cmp.Or(s.Host.Env[name], s.Host.Env[strings.ToLower(name)], known.Proxy[name])
	}
	if proxy["HTTP_PROXY"] == "" && proxy["HTTPS_PROXY"] == "" {
		return nil
	}
	exempt := strings.FieldsFunc(proxy["NO_PROXY"], func(r rune) bool { return r == ',' || r == ' ' })
	add := func(entry string) {
		if !slices.Contains(exempt, entry) {
			exempt = append(exempt, entry)
		}
	}
	apiHost, _, _ := net.SplitHostPort(s.Kubeadm.Cluster.ControlPlaneEndpoint)
	for _, entry := range []string{"localhost", "127.0.0.1", "::1", apiHost, ".svc", "." + s.Kubeadm.DNSDomain()} {
		add(entry)
	}
	if s.Network.VIP.IsValid() {
		add(s.Network.VIP.String())
	}
	for _, subnet := range slices.Concat(s.Network.PodSubnets, s.Network.ServiceSubnets) {
		add(subnet.String())
	}
	// Naming the nodes' subnets keeps the file as it is when their neighbours come and go.
	for _, node := range s.Network.Nodes {
		for _, address := range node.Addresses {
			add(address.Masked().String())
		}
	}

	var out bytes.Buffer
	set := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%[1]s=%[3]s\n%[2]s=%[3]s\n", name, strings.ToLower(name), envQuote(value))
		}
	}
	set("HTTP_PROXY", proxy["HTTP_PROXY"])
	set("HTTPS_PROXY", proxy["HTTPS_PROXY"])
	set("NO_PROXY", strings.Join(exempt, ","))
	return out.Bytes()
}

// envQuote quotes a value such that systemd and the shell both read it back as it is.
func envQuote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value) + `"`
}

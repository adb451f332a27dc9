package install

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/slipway/slipway/internal/facts"
)

// proxyEnv passes the node's proxy variables on, with the cluster's own addresses exempt. Both
// systemd and the shell can read the result. It is nil without a proxy.
func (s Spec) proxyEnv(known *facts.Facts) []byte {
	if known.Proxy["HTTP_PROXY"] == "" && known.Proxy["HTTPS_PROXY"] == "" {
		return nil
	}
	exempt := strings.FieldsFunc(known.Proxy["NO_PROXY"], func(r rune) bool { return r == ',' || r == ' ' })
	add := func(entry string) {
		if !slices.Contains(exempt, entry) {
			exempt = append(exempt, entry)
		}
	}
	for _, entry := range []string{"localhost", "127.0.0.1", "::1", APIName, s.Network.VIP.String(), ".svc", "." + s.Kubeadm.DNSDomain()} {
		add(entry)
	}
	// Naming the node's subnet rather than its neighbours keeps the file as it is when they come and go.
	own, _ := known.Link(s.Self.Address)
	for _, subnet := range append(slices.Concat(s.Network.PodSubnets, s.Network.ServiceSubnets), own.Prefix.Masked()) {
		add(subnet.String())
	}
	for _, node := range s.Network.Nodes {
		if !own.Prefix.Contains(node.Address) {
			add(node.Address.String())
		}
	}

	var out bytes.Buffer
	set := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%[1]s=%[3]s\n%[2]s=%[3]s\n", name, strings.ToLower(name), shellescape.Quote(value))
		}
	}
	set("HTTP_PROXY", known.Proxy["HTTP_PROXY"])
	set("HTTPS_PROXY", known.Proxy["HTTPS_PROXY"])
	set("NO_PROXY", strings.Join(exempt, ","))
	return out.Bytes()
}

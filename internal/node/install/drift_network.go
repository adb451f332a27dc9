package install

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/output/lines"
)

const (
	routesPath  = hostDir + "/routes"
	haproxyPath = ConfigDir + "/haproxy.cfg"
)

// Drift says which of the other nodes a node has not been told of, as after a change that it was away for.
// known must answer the inventory's DriftQuestions.
func (n Network) Drift(self string, known *facts.Facts) (drift []string) {
	routes, hasRoutes := known.Contents[routesPath]
	balancer, balances := known.Contents[haproxyPath]
	ways := map[string]string{}
	for line := range strings.Lines(string(routes)) {
		if words := strings.Fields(line); len(words) > 2 {
			ways[words[0]] = words[2]
		}
	}
	var unrouted, unbalanced []string
	for _, other := range n.Nodes {
		if other.Name == self || len(other.Addresses) == 0 {
			continue
		}
		if n.Builtin && hasRoutes && slices.ContainsFunc(other.PodCIDRs, func(pods netip.Prefix) bool {
			via := ways[pods.String()]
			return via != pods.Addr().String() && via != other.AddressLike(pods.Addr()).Addr().String()
		}) {
			unrouted = append(unrouted, other.Name)
		}
		if balances && other.Master && !strings.Contains(string(balancer), " "+netip.AddrPortFrom(other.Address(), APIPort).String()+"\n") {
			unbalanced = append(unbalanced, other.Name)
		}
	}
	if len(unrouted) > 0 {
		drift = append(drift, "there is no route to the pods of "+lines.Few(unrouted))
	}
	if len(unbalanced) > 0 {
		drift = append(drift, "the API's balancer lacks "+lines.Few(unbalanced))
	}
	return append(drift, n.floatingDrift(self, known)...)
}

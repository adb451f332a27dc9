package plan

import (
	"slices"

	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Bystanders returns a test for the workers that need no close look: those that an earlier pass has just had one of,
// and those that need only a route to the nodes that a command adds, unless an earlier change is unfinished.
func Bystanders(wanted *desired.Cluster, request Request) func(clusterfile.Host) bool {
	if request.FollowsUp && request.Agreed == nil {
		return func(host clusterfile.Host) bool { return !host.IsMaster() }
	}
	basis := request.Basis
	adds := basis != nil && request.Needs != nil && len(wanted.File.Hosts()) > len(basis.Nodes)
	if !adds || basis.Request != nil || basis.Rollout != nil || request.Agreed != nil || movesImages(wanted, basis) {
		return func(clusterfile.Host) bool { return false }
	}
	unneeded := records.HostsWhere(basis.Nodes, func(node records.Node) bool { return !request.Needs(node.Name) })
	return func(host clusterfile.Host) bool { return !host.IsMaster() && unneeded.Has(host) }
}

// movesImages reports whether a tag has come to mean other content, whose earlier containers' images any node may hold.
func movesImages(wanted *desired.Cluster, basis *records.Record) bool {
	return slices.ContainsFunc(basis.Served, func(s records.ServedImage) bool { return len(s.Replaced) > 0 }) ||
		slices.ContainsFunc(wanted.Images, func(each desired.Image) bool {
			return !slices.ContainsFunc(basis.Images, func(i records.Image) bool { return i.Digest == each.Digest })
		})
}

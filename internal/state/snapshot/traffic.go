package snapshot

import "net/netip"

// Traffic is what came of sending from a pod's network on one node.
type Traffic struct {
	// Err says why nothing could be tried, and Unable that the node lacks the programs for it.
	Err    error
	Unable bool
	// Failures are the paths that gave no right answer.
	Failures []TrafficFailure
	// DNSPods counts the pods of cluster DNS that are ready. DNSPolicy names a NetworkPolicy that applies to them.
	DNSPods   int
	DNSPolicy string
	// FromDNSPod says that the traffic was sent from one of those.
	FromDNSPod bool
}

// TrafficFailure is a path that does not work.
type TrafficFailure struct {
	Path TrafficPath
	To   netip.Addr
	// Subject is the other pod's node, or the name that was asked for.
	Subject string
	Why     string
}

// TrafficPath is something that every pod relies on.
type TrafficPath int

// The values of TrafficPath.
const (
	ToPod TrafficPath = iota
	ToService
	ToClusterDNS
	// ToResolver and ToOutsideName are tried only where they work for the host.
	ToResolver
	ToOutsideName
)

package processor

// Result describes a cluster after a run, or now.
type Result struct {
	Name    string `json:"name"`
	Changed bool   `json:"changed"`
	// Endpoint is the URL of the Kubernetes API.
	Endpoint string `json:"endpoint"`
	// Kubeconfig is the file that has the cluster's context, if one is known.
	Kubeconfig string `json:"kubeconfig"`
	Nodes      []Node `json:"nodes"`
	// Changes is the run's plan, by node.
	Changes []Change `json:"changes,omitzero"`
	// Plan is what a dry run found left to do, by phase.
	Plan []Work `json:"plan,omitzero"`
}

// Node describes one node.
type Node struct {
	Name    string     `json:"name"`
	Driver  string     `json:"driver"`
	Address string     `json:"address"`
	Roles   []string   `json:"roles"`
	Status  NodeStatus `json:"status"`
	Ready   bool       `json:"ready"`
	// Version is kubelet's.
	Version string `json:"version"`
	// Cordoned says that the node gets no new pods.
	Cordoned bool `json:"cordoned,omitempty"`
	// Ports are those that a container publishes, as ip:host:container/protocol.
	Ports []string `json:"ports,omitempty"`
	// Volumes are listed for a node that is to be removed or restored, or has been reset.
	Volumes []Volume `json:"volumes,omitempty"`
}

// Volume is data on a node's own disk.
type Volume struct {
	// Name is the PersistentVolume's, and Claim is namespace/name. Either is empty if the API does not tie it to this data.
	Name  string `json:"name"`
	Claim string `json:"claim"`
	// Path is empty if only a storage driver knows it.
	Path string `json:"path"`
	// Kept says that the data stays on the host.
	Kept bool `json:"kept"`
}

// NodeStatus sums a node up in a word. Later releases may add more.
type NodeStatus string

// The values of NodeStatus.
const (
	NodeReady    NodeStatus = "Ready"
	NodeNotReady NodeStatus = "NotReady"
	// NodeNotJoined is a running machine that the cluster has not heard from.
	NodeNotJoined NodeStatus = "NotJoined"
	// NodeUnknown is a running machine of a cluster whose API was not asked, or does not answer.
	NodeUnknown     NodeStatus = "Unknown"
	NodeUnreachable NodeStatus = "Unreachable"
	NodeStopped     NodeStatus = "Stopped"
	// NodeUnrecorded is a Node that the cluster's record lacks.
	NodeUnrecorded NodeStatus = "Unrecorded"
	NodeAbsent     NodeStatus = "Absent"
)

// Work is one thing that a phase has left to do.
type Work struct {
	Phase string `json:"phase"`
	// Node is empty for the cluster as a whole.
	Node string `json:"node"`
	What string `json:"what"`
}

// Package records owns the record, which is what a cluster remembers about itself.
package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/access"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// A record has the earliest format that can hold it, since an earlier Slipway would drop what it does not know.
const (
	recordFormat          = 1
	formatWithRevocations = 2
)

// ErrDamaged is wrapped by the error for a copy that cannot be read, where another may do.
var ErrDamaged = errors.New("the cluster's record is damaged")

// ErrRestoring refuses work on a cluster whose record says Restoring.
var ErrRestoring = errors.New("a restore of this cluster has not ended: run `slipway restore` again, or reset the cluster")

// Record is what a cluster remembers about itself. It holds no secret.
type Record struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	UID    string `json:"uid"`
	// Generation grows with each change; of two copies, the higher is the true one.
	Generation int64 `json:"generation"`
	// Clusterfile is the one last applied.
	Clusterfile string  `json:"clusterfile"`
	Images      []Image `json:"images"`
	// Kubernetes is the base's version. During a Rollout, nodes may still run another.
	Kubernetes string          `json:"kubernetes"`
	Kubeadm    string          `json:"kubeadmDigest"`
	Proxy      string          `json:"proxyDigest"`
	Fixed      kubeadm.Fixed   `json:"fixed"`
	Rollout    *Rollout        `json:"rollout,omitempty"`
	CNI        clusterfile.CNI `json:"cni"`
	PodSubnet  string          `json:"podSubnet"`
	Services   string          `json:"serviceSubnet"`
	VIP        netip.Addr      `json:"vip,omitzero"`
	// FloatingIP is the address that the masters keep for clients outside, if any.
	FloatingIP netip.Addr `json:"floatingIP,omitzero"`
	// Endpoint is the outside balancer, if there is one.
	Endpoint string `json:"endpoint,omitempty"`
	DataRoot string `json:"dataRoot,omitempty"`
	// ProxyMode and SharedKernel were chosen from the first nodes' facts, and stay.
	ProxyMode    string                  `json:"proxyMode"`
	SharedKernel bool                    `json:"sharedKernel"`
	Nodes        []Node                  `json:"nodes"`
	Runtime      clusterfile.RuntimeType `json:"runtime,omitempty"`
	// Served are the container images that the nodes can pull from the cluster's registry.
	Served []ServedImage `json:"served,omitempty"`
	// ProxyLogins says that the Clusterfile had some, which this copy of it lacks.
	ProxyLogins bool `json:"proxyLogins,omitempty"`
	// Request is the command that has begun to change the nodes, and has not ended well.
	Request *Request `json:"request,omitempty"`
	// Restoring says that a restore has begun to take the nodes apart, and has not brought the data back.
	Restoring bool `json:"restoring,omitempty"`
	// Removed are the nodes that left last.
	Removed []Node `json:"removed,omitempty"`
	// Pending are the hooks that must still run for what a run has begun. Format 1 has them under another word.
	Pending []PendingHook `json:"owed,omitempty"`
	// ExtraSANs are the API server's names from `certs renew --san`, which no Clusterfile need have.
	ExtraSANs []string `json:"extraSANs,omitempty"`
	// Hardened says that the cluster has the safe defaults, or is getting them. With them, Secrets says how far
	// Slipway's key covers those, and KubeletCerts that Slipway issues the kubelets' serving certificates.
	Hardened     bool       `json:"hardened,omitempty"`
	Secrets      Encryption `json:"secrets,omitempty"`
	KubeletCerts bool       `json:"kubeletCerts,omitempty"`
	// NetworkPolicy is empty unless Slipway enforces those objects, or the user has turned that off.
	NetworkPolicy clusterfile.NetworkPolicy `json:"networkPolicy,omitempty"`
	// Untracked are the applications that last ran without an inventory.
	Untracked []Image `json:"untracked,omitempty"`
	// Revocations outlast a restore, which may bring a revoked person's bindings back.
	Revocations access.Revocations `json:"revocations,omitempty"`
	// History says what the changes of the Clusterfile replaced.
	History history.History `json:"history,omitempty"`
}

// Encryption is empty unless the API server has Slipway's key.
type Encryption string

// The values of Encryption.
const (
	// Encrypting says that etcd may hold Secrets in the clear.
	Encrypting Encryption = "encrypting"
	Encrypted  Encryption = "encrypted"
)

// Rollout is a change of versions or kubeadm settings that has not reached the whole cluster yet.
type Rollout struct {
	// From is the Kubernetes version before an upgrade, and empty if only settings change.
	From string `json:"from,omitempty"`
	// Backup is the file, on the operator's machine, that was written before the upgrade began.
	Backup string `json:"backup,omitempty"`
	// Proxy says that kube-proxy must restart on other settings.
	Proxy bool `json:"proxy,omitempty"`
}

// IsNewUpgrade reports whether there is a rollout, and it is an upgrade that has not begun.
func (r *Rollout) IsNewUpgrade() bool { return r != nil && r.From != "" && r.Backup == "" }

// Image pins an image name to what was installed.
type Image struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Application says that it is one, and gets an inventory when it runs.
	Application bool `json:"application,omitempty"`
	// Ran is the digest of all that went into an application's last run, if that ended well.
	Ran string `json:"ran,omitempty"`
	// RanVariant is the digest of the architecture's own image that ran.
	RanVariant string `json:"ranVariant,omitempty"`
}

// ServedImage is a container image in the cluster's registry.
type ServedImage struct {
	// Name is the one that manifests use, in full. An image from sealos has no host.
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Loaded says that it came from load-image, not from a cluster image.
	Loaded bool `json:"loaded,omitempty"`
	// Replaced are the digests that the name had before, newest first, which nodes may still hold.
	Replaced []string `json:"replaced,omitempty"`
}

// PendingHook is one run of a hook on one node.
type PendingHook struct {
	Action clusterfile.Action `json:"action"`
	Hook   string             `json:"hook"`
	// Node is empty for whichever master leads.
	Node string `json:"node,omitempty"`
}

// Node is a member of the cluster.
type Node struct {
	Name string `json:"name"`
	SSH  Login  `json:"ssh,omitzero"`
	// Addresses has one for each family, with its subnet's prefix length.
	Addresses []netip.Prefix     `json:"addresses"`
	Roles     []clusterfile.Role `json:"roles"`
	PodCIDRs  []netip.Prefix     `json:"podCIDRs"`
	// Leaving says that the node has been drained, and that its removal can only go forward.
	Leaving bool `json:"leaving,omitempty"`
	// Volumes are those that the user has agreed to lose with a node that is Leaving.
	Volumes []string `json:"volumes,omitempty"`
	// Uncleaned says that a removed node still has its credentials.
	Uncleaned bool `json:"uncleaned,omitempty"`
}

// Login is where an SSH host was reached.
type Login struct {
	Address string `json:"address"`
	Port    int    `json:"port"`
}

// IsMaster reports whether the node runs the control plane.
func (n Node) IsMaster() bool { return slices.Contains(n.Roles, clusterfile.RoleMaster) }

// Decode reads a stored record.
func Decode(data []byte) (*Record, error) {
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &header); err == nil && header.Format > formatWithRevocations {
		return nil, fmt.Errorf("the cluster's record has format %d, which needs a newer Slipway", header.Format)
	}
	var record Record
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if record.Format < recordFormat || record.UID == "" {
		return nil, fmt.Errorf("%w: format %d, uid %q", ErrDamaged, record.Format, record.UID)
	}
	return &record, nil
}

// Encode returns the record as it is stored.
func (r Record) Encode() []byte {
	if r.Format = recordFormat; len(r.Revocations) > 0 {
		r.Format = formatWithRevocations
	}
	encoded, _ := json.MarshalIndent(r, "", "  ") // plain data always encodes
	return append(encoded, '\n')
}

// Newer returns the copy of the higher generation, or a. Either may be nil.
func Newer(a, b *Record) *Record {
	if a == nil || (b != nil && b.Generation > a.Generation) {
		return b
	}
	return a
}

// Network returns what the record says of the cluster's network.
func (r *Record) Network() install.Network {
	network := install.Network{Builtin: r.CNI == clusterfile.CNIBuiltin, VIP: r.VIP, FloatingIP: r.FloatingIP}
	for _, node := range r.Nodes {
		network.Nodes = append(network.Nodes, install.Peer{Name: node.Name, Addresses: node.Addresses, PodCIDRs: node.PodCIDRs, Master: node.IsMaster()})
	}
	return network
}

// SharedEndpoint returns the host and port at which clients reach the API whichever master is up, or "". The record may be nil.
func (r *Record) SharedEndpoint() string {
	switch {
	case r == nil:
		return ""
	case r.FloatingIP.IsValid():
		return netip.AddrPortFrom(r.FloatingIP, install.APIPort).String()
	}
	return r.Endpoint
}

// ImagesNotRun names the patches and applications that the record does not know to have run.
func (r *Record) ImagesNotRun() (names []string) {
	if r == nil {
		return nil
	}
	for i, image := range r.Images {
		if i > 0 && image.Ran == "" { // the first is the base
			names = append(names, image.Name)
		}
	}
	return names
}

// WithoutInventory returns the applications that last ran without one. A record may have these among its Images.
func (r *Record) WithoutInventory() []Image {
	if r == nil {
		return nil
	}
	return slices.Concat(r.Untracked, slices.DeleteFunc(slices.Clone(r.Images), func(i Image) bool { return i.Application || i.RanVariant == "" }))
}

// Applied loads the Clusterfile that was last applied, which has no secrets.
func (r *Record) Applied() (*clusterfile.Clusterfile, error) {
	return clusterfile.Load(strings.NewReader(r.Clusterfile), clusterfile.LoadOptions{Filename: "the cluster's record"})
}

// Node returns the entry of that name.
func (r *Record) Node(name string) (Node, bool) {
	return r.find(func(n Node) bool { return n.Name == name })
}

// NodeAt returns the entry of an SSH host.
func (r *Record) NodeAt(login Login) (Node, bool) {
	return r.find(func(n Node) bool { return n.SSH == login && login.Address != "" })
}

// Masters returns the nodes that run the control plane.
func (r *Record) Masters() []Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n Node) bool { return !n.IsMaster() })
}

func (r *Record) find(matches func(Node) bool) (Node, bool) {
	if r != nil {
		if i := slices.IndexFunc(r.Nodes, matches); i >= 0 {
			return r.Nodes[i], true
		}
	}
	return Node{}, false
}

// Follow makes r the successor of previous, which may be nil: the same generation if nothing
// differs, and the next otherwise.
func (r *Record) Follow(previous *Record) {
	if r.Generation = 0; previous != nil {
		r.UID, r.Generation = previous.UID, previous.Generation
	}
	if previous == nil || !bytes.Equal(r.Encode(), previous.Encode()) {
		r.Generation++
	}
}

// AppliedOrEmpty is Applied for a record that may be nil. The result is empty if there is none that loads.
func (r *Record) AppliedOrEmpty() (*clusterfile.Clusterfile, error) {
	if r == nil {
		return &clusterfile.Clusterfile{}, nil
	}
	file, err := r.Applied()
	if err != nil {
		return &clusterfile.Clusterfile{}, err
	}
	return file, nil
}

// IgnoresPolicy reports whether there is a record, and nothing enforces NetworkPolicy although the user has not turned that off.
func (r *Record) IgnoresPolicy() bool {
	return r != nil && r.CNI == clusterfile.CNIBuiltin && r.NetworkPolicy == ""
}

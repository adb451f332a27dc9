package snapshot

import (
	"bytes"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/records"
)

// Master is what only a master has.
type Master struct {
	// HasCA says that it has a sound CA. CAErr says what is wrong with one that is not.
	HasCA bool
	CAErr error
	// Record is its own copy, unless that is missing or damaged as RecordErr says.
	Record    *records.Record
	RecordErr error
	// Serves says that its API server is ready, and Votes that what it serves is the cluster's data.
	Serves, Votes bool
	Served        Served
	// Loss says why its copy of the data cannot be used.
	Loss etcd.Loss
}

// Served is what one master's own API server holds.
type Served struct {
	// Read says that it has answered, and Err why a ready one has not.
	Read bool
	Err  error
	// Record is nil if the Secret is missing, or damaged as RecordErr says.
	Record    *records.Record
	RecordErr error
	Origin    kube.Origin
	// Bare says that the API has neither the Secret nor kubeadm's settings. Only then is Joined known,
	// which is when the master finished joining.
	Bare   bool
	Joined time.Time
}

// ForeignData says if a master serves other data than the cluster's. onDisk is its own copy of the
// record, if that is sound, and joins counts the nodes that have joined.
func (s Served) ForeignData(onDisk *records.Record, all []Served, joins int) etcd.Loss {
	switch {
	case !s.Read:
		return ""
	case s.Record != nil && onDisk != nil && s.Record.UID != onDisk.UID:
		return "its etcd holds another cluster of this name"
	// A first install that was cut off is bare too, but its data is older than the master's join, and no other node has joined.
	case s.Bare && (joins > 1 || s.Origin.Created.After(s.Joined)):
		return "its etcd has lost the data, and serves an empty cluster"
	case slices.ContainsFunc(all, func(other Served) bool {
		return other.Read && !other.Bare && other.Origin.UID != s.Origin.UID && other.Origin.Created.Before(s.Origin.Created)
	}):
		return "its etcd has lost the data, and has founded a second cluster"
	}
	return ""
}

// Established reports whether a master's API server has ever served: only then does kubeadm hand
// its kubelet over to rotated certificates.
func (n *Node) Established() bool {
	return n.Facts != nil && bytes.Contains(n.Facts.Contents[KubeletConf], []byte("kubelet-client-current.pem"))
}

// Salvageable reports whether the master still serves data of which its disk has lost the files.
func (n *Node) Salvageable() bool { return n.Loss != "" && n.Votes }

// ReturnsByItself reports whether a master that does not serve has all that it needs to serve again.
func (n *Node) ReturnsByItself() bool {
	return n.Established() && n.Started() && n.Has(staticpod.APIServer.Manifest()) && n.Loss == ""
}

// MayFound reports whether the master may get the data of a new cluster, if it has none. One that
// has served or joined has lost its data then.
func (n *Node) MayFound() bool { return !n.Established() && !n.Has(JoiningMark) }

// Standing ranks masters by how fit they are to lead. One that has only begun to join must never
// lead, since it would found a second cluster.
func (n *Node) Standing() int {
	switch {
	case !n.HasCA:
		return 0
	case n.Salvageable():
		return 2
	case n.Loss != "", n.Established() && !n.Started(): // the latter has kept /etc and lost /var
		return 1
	case n.Established() && n.Votes:
		return 5
	case !n.Has(JoiningMark) && n.Votes:
		return 4
	case n.Established():
		return 3
	case !n.Has(JoiningMark):
		return 2
	}
	return 1
}

package health

import (
	"fmt"
	"strings"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/snapshot"
)

func (r *Report) checkSnapshots(snap *snapshot.Snapshot) {
	for _, node := range snap.Nodes {
		if node.Examination == nil || node.Examination.Facts == nil {
			continue
		}
		if why := install.SnapshotFailure(node.Examination.Facts); why != "" {
			r.addf(Snapshots, node.NameOrLabel(), "the last scheduled snapshot of etcd has failed, as %s; the earlier ones are kept, and it is tried again every ten minutes", why)
		}
	}
}

// Quorum returns an error if so many masters are out of reach that the rest cannot be a majority.
func Quorum(snap *snapshot.Snapshot) error {
	if snap.Record == nil || snap.Record.Fixed.EtcdDataDir == "" || snap.Leader == nil || snap.Leader.Votes || !snap.Leader.Established() {
		return nil
	}
	var gone []string
	for _, master := range snap.Record.Masters() {
		// A host that was not opened may well be there.
		if node := snap.Node(master.Name); (node == nil && master.SSH.Address == "") || (node != nil && node.Facts == nil) {
			gone = append(gone, master.Name)
		}
	}
	if 2*len(gone) < len(snap.Record.Masters()) {
		return nil
	}
	return fmt.Errorf("etcd has no majority without %s: bring back what you can, or go on with the data of one master by `slipway restore --from %s`",
		strings.Join(gone, " and "), snap.Leader.NameOrLabel())
}

func (r *Report) checkQuorum(snap *snapshot.Snapshot) {
	if err := Quorum(snap); err != nil {
		r.addf(Etcd, "", "%v", err)
	}
}

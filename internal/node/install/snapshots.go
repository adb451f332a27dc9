package install

import (
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/slipway/slipway/internal/node/facts"
)

const (
	// SnapshotsDir has a master's scheduled snapshots of etcd.
	SnapshotsDir = StateDir + "/snapshots"

	snapshotUnit     = "slipway-snapshot.service"
	snapshotTimer    = "slipway-snapshot.timer"
	snapshotProgram  = privateDir + "/bin/slipway-snapshot"
	snapshotSettings = ConfigDir + "/snapshots.env"
	snapshotFailure  = SnapshotsDir + "/failed"
)

// Snapshots is the schedule for those of etcd. With a Keep of 0 there are none.
type Snapshots struct {
	Every time.Duration
	Keep  int
}

func (s Spec) takesSnapshots() bool {
	return s.Self.Master && s.Host.Snapshots.Keep > 0 && s.Kubeadm.ExternalEtcd() == nil
}

func (s Spec) snapshotFiles() []wanted {
	if !s.takesSnapshots() {
		return nil
	}
	// etcd listens on the loopback of its node's family.
	endpoint := "https://127.0.0.1:2379"
	if len(s.Self.Addresses) > 0 && s.Self.Addresses[0].Addr().Is6() {
		endpoint = "https://[::1]:2379"
	}
	return []wanted{text(snapshotSettings, 0o644, fmt.Appendf(nil, "node=%s\nendpoint=%s\ndata=%s\nevery=%d\nkeep=%d\n",
		shellescape.Quote(s.Self.Name), shellescape.Quote(endpoint), shellescape.Quote(s.Kubeadm.EtcdDataDir()), int(s.Host.Snapshots.Every.Seconds()), s.Host.Snapshots.Keep))}
}

// SnapshotFailure says why a master's last attempt gave no snapshot, or is empty. known answers the DriftQuestions.
func SnapshotFailure(known *facts.Facts) string {
	if !known.Has(snapshotSettings) {
		return ""
	}
	return strings.TrimSpace(string(known.Contents[snapshotFailure]))
}

package observe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// ErrLateLoss is wrapped by the error for a loss of data that showed only after the plan. A new plan can deal with it.
var ErrLateLoss = errors.New("the cluster's data is lost")

// CheckLateAPI returns an error if a master whose API server has come up since it was observed serves other
// data than the record's cluster, or does not say.
func (o *Observer) CheckLateAPI(ctx context.Context, master *Machine, record *records.Record) error {
	if master.Votes || master.Client == nil || master.Loss != "" || !master.Established() {
		return nil
	}
	served := []snapshot.Served{master.readAPI(ctx, time.Minute)}
	if master != o.leader && o.leader.Serving(ctx) {
		served = append(served, o.leader.readAPI(ctx, time.Minute))
	}
	if loss := served[0].ForeignData(record, served, o.joins()); loss != "" {
		return lateLoss(master, loss)
	}
	return served[0].Err
}

// CheckLateDisk returns an error if the etcd of a master that was observed down has since failed on its data.
func (m *Machine) CheckLateDisk(ctx context.Context, record *records.Record) error {
	if m.Votes || m.Loss != "" || !m.Established() || record.Fixed.EtcdDataDir == "" {
		return nil
	}
	// Whoever waits for the master learns by itself that it is out of reach.
	if loss, _ := etcd.InspectDisk(ctx, m.Conn(), record.Fixed.EtcdDataDir); loss != "" {
		return lateLoss(m, loss)
	}
	return nil
}

func lateLoss(master *Machine, loss etcd.Loss) error {
	return fmt.Errorf("%w on %s (%s): `slipway status` says whether `slipway apply` or `slipway restore` brings it back", ErrLateLoss, master.Label(), loss)
}

package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// readMasters reads the CA and the record from the masters, finds those that have lost the data, and picks the leader.
func (o *Observer) readMasters(ctx context.Context) {
	// An API server that has just lost its etcd still calls itself ready, and leaves requests hanging.
	const firstPatience = 8 * time.Second
	record, err := o.askMasters(ctx, firstPatience)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		record, err = o.askMasters(ctx, time.Minute)
	}
	o.whole.Record, o.whole.Err = cmp.Or(record, o.scope.Known), err
	o.identify()
	o.chooseLeader(ctx)
}

// askMasters returns the newest sound record, which may be there in spite of an error. It passes over masters of other clusters.
func (o *Observer) askMasters(ctx context.Context, patience time.Duration) (*records.Record, error) {
	if err := o.checkRoles(); err != nil {
		return nil, err
	}
	masters := o.those(func(m *Machine) bool { return m.Host.IsMaster() && m.Claimed })
	var damaged problem.List
	for _, master := range masters {
		if err := o.readFiles(master); err != nil {
			return nil, problem.List{{Node: master.Label(), Message: err.Error()}}
		} else if master.CAErr != nil {
			damaged.Addf(master.Label(), "%v: put %s/pki back from a backup, or use `slipway restore`", master.CAErr, pki.Dir)
		}
	}
	served := make([]snapshot.Served, len(masters))
	each(masters, func(i int, master *Machine) {
		if master.Serves = master.Serving(ctx); master.Serves {
			served[i] = master.readAPI(ctx, patience)
		}
	})

	// A master without the CA has only what some run meant to do, which no other master may have heard of.
	var newest, intended *records.Record
	var unanswered error
	o.whole.SecretErr = nil
	for i, master := range masters {
		master.Served, master.Loss = served[i], served[i].ForeignData(master.Record, served, o.joins())
		if master.Votes = served[i].Read && master.Loss == ""; master.Votes {
			newest, o.whole.SecretErr = records.Newer(newest, served[i].Record), served[i].RecordErr
		}
		if master.HasCA {
			newest = records.Newer(newest, master.Record)
		} else {
			intended = records.Newer(intended, master.Record)
		}
		unanswered = cmp.Or(unanswered, served[i].Err)
	}
	newest = cmp.Or(newest, intended)
	switch {
	case !slices.ContainsFunc(masters, func(m *Machine) bool { return m.HasCA }) && len(damaged) > 0: // one sound CA is enough
		return newest, damaged
	case !slices.ContainsFunc(masters, func(m *Machine) bool { return m.Votes }) && unanswered != nil:
		return newest, explainUnanswered(unanswered, newest)
	}
	inspectDisks(ctx, masters, newest)
	return newest, nil
}

// explainUnanswered goes by the reason, since an etcd that is only slow or has no leader gives the code 500 too.
func explainUnanswered(err error, record *records.Record) error {
	if apierrors.ReasonForError(err) != metav1.StatusReasonInternalError {
		return err
	}
	err = fmt.Errorf("%w: the API server's encryption key may be wrong, or etcd's data damaged", err)
	// Slipway neither tests nor restores an external etcd.
	if record == nil || record.Fixed.EtcdDataDir == "" {
		return err
	}
	return fmt.Errorf("%w, which `slipway status` tests; `slipway restore` brings both back", err)
}

// checkRoles finds hosts that the Clusterfile gives another role than they have, as when two addresses are swapped.
func (o *Observer) checkRoles() error {
	var problems problem.List
	for _, machine := range o.machines {
		if machine.Started() && len(machine.Inventory.Files) > 0 {
			problems.Add(machine.Label(), snapshot.CheckRole(machine.Inventory.IsMaster(), machine.Host.IsMaster()))
		}
	}
	return problems.Err()
}

// readFiles reads the master's copy of the record, and connects to its API if it has a CA.
func (o *Observer) readFiles(master *Machine) (err error) {
	if master.opened.API == nil {
		return errors.New("the driver gives no way to this master's API")
	}
	master.Record, master.RecordErr = nil, nil
	if content, found := master.Facts.Contents[install.RecordPath]; found {
		if master.Record, err = records.Decode(content); errors.Is(err, records.ErrDamaged) {
			master.RecordErr = fmt.Errorf("%s: %w", install.RecordPath, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", install.RecordPath, err)
		}
	} else if master.Established() {
		master.RecordErr = errors.New(install.RecordPath + " is missing")
	}
	if _, hasCA := master.Facts.Contents[snapshot.CACertPath]; !hasCA || master.Client != nil {
		return nil
	}
	// Only a run that issues certificates needs etcd's CA.
	load := pki.LoadAuthorityWithoutEtcd
	if o.scope.Kubeadm != nil {
		load = o.scope.Kubeadm.LoadAuthority
	}
	var authority *pki.Authority
	if authority, master.CAErr = load(master.PKI()); master.CAErr != nil {
		return nil //nolint:nilerr // another master may have a sound one
	}
	return master.Connect(authority)
}

// inspectDisks looks at the data of the masters that have had some.
func inspectDisks(ctx context.Context, masters []*Machine, record *records.Record) {
	if record == nil || record.Fixed.EtcdDataDir == "" {
		return
	}
	each(masters, func(_ int, master *Machine) {
		if master.Loss != "" || !master.Established() {
			return
		}
		var err error
		if master.Loss, err = etcd.InspectDisk(ctx, master.Conn(), record.Fixed.EtcdDataDir); err != nil {
			master.markUnreachable(err)
		}
	})
}

// chooseLeader also reads the Nodes through it. With no CA anywhere, the first master leads.
func (o *Observer) chooseLeader(ctx context.Context) {
	o.leader, o.whole.Authority = nil, nil
	for _, master := range o.those(func(m *Machine) bool { return m.Host.IsMaster() }) {
		if o.leader == nil || (master.Standing() > o.leader.Standing() && !master.goes) {
			o.leader, o.whole.Authority = master, master.authority
		}
	}
	o.readNodes(ctx, o.leader != nil && o.leader.Serves && o.whole.Err == nil)
}

func (o *Observer) joins() int { return len(o.those(func(m *Machine) bool { return m.Started() })) }

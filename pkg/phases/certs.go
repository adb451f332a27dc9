package phases

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// renewal is the work of `certs renew`. Its phases share what it learns.
type renewal struct {
	// sans are names and addresses to add to the API server's certificate.
	sans []string

	applied   *clusterfile.Clusterfile
	authority *pki.Authority
	// apiNames are SANs and those of earlier renewals.
	apiNames []string
	nodes    map[*run.Member]*renewing

	// turn lets one master at a time restart its programs. halted, which it guards, stops the
	// others after one has failed.
	turn   sync.Mutex
	halted error
}

// renewing is one node's part. After Find, only that node's tasks use it.
type renewing struct {
	*nodecerts.Held
	// down and expired describe a master as it was found.
	down, expired bool
	issued        bool
}

// Renewal is the pipeline of `certs renew`. Masters that are down or have expired certificates may need
// each other to come back, so Revive does all of those at once, and waits for nothing.
func (builtin) Renewal(sans []string) []Phase {
	r := &renewal{sans: sans}
	const revive, masters, kubelets = "Revive", "Masters", "Kubelets"
	isMaster := func(t *Task) bool { return t.Host().IsMaster() && t.inner().Member().Err == nil }
	inTrouble := func(t *Task) bool {
		node := r.nodes[t.inner().Member()]
		return isMaster(t) && (node.down || node.expired)
	}
	return []Phase{
		{Name: "Find", Left: r.find},
		withChores(Phase{Name: revive, Nodes: inTrouble}, r.revive),
		r.inTurn(withChores(Phase{Name: masters, Nodes: isMaster, Follows: []string{revive}}, r.renewMaster)),
		// Any node that cannot be worked on fails here, when the others have been renewed.
		withChores(Phase{Name: kubelets, Nodes: func(t *Task) bool { return !isMaster(t) }, Follows: []string{masters}}, r.renewWorker),
		withChores(Phase{Name: "Record", Follows: []string{revive, masters, kubelets}}, r.record),
	}
}

// record updates what the cluster stores about its certificates.
func (r *renewal) record(_ context.Context, task *run.Task) (work chores, _ error) {
	state := task.Cluster()
	if len(r.apiNames) > 0 {
		work.add("store the API server's names", func(ctx context.Context) error {
			// While the API was down, only the masters' copies could be read.
			stored, err := records.FromSecret(ctx, state.API)
			if err != nil && !errors.Is(err, records.ErrDamaged) {
				return err
			} else if stored != nil && stored.Generation > state.Record.Generation {
				state.Record = stored
			}
			if err := state.API.AddAPINames(ctx, r.apiNames); err != nil {
				return err
			}
			return state.SaveRecord(ctx, task, func(record *records.Record) {
				record.ExtraSANs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.ExtraSANs, r.apiNames))))
			})
		})
	}
	if admin := state.Leader.PKI()["admin.conf"]; r.applied.Spec.API.StoreAdminConf && len(admin) > 0 {
		work.add("store admin.conf in a Secret", func(ctx context.Context) error { return state.API.SetAdminSecret(ctx, admin) })
	}
	return work, nil
}

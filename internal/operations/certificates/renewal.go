// Package certificates issues a cluster's certificates again from its CAs.
package certificates

import (
	"context"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Renewal is the work of `certs renew`. Its phases share what it learns.
type Renewal struct {
	// SANs are names and addresses to add to the API server's certificate.
	SANs []string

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
	// issued and servingIssued say that this run has renewed a master's own certificates, and kubelet's serving one.
	issued, servingIssued bool
}

// Record updates what the cluster stores about its certificates.
func (r *Renewal) Record(_ context.Context, task *run.Task) (work run.Steps, _ error) {
	state := task.State()
	if len(r.apiNames) > 0 {
		work.Add("store the API server's names", func(ctx context.Context) error {
			if err := state.Records.CatchUp(ctx, state.API); err != nil {
				return err
			}
			if err := state.API.AddAPINames(ctx, r.apiNames); err != nil {
				return err
			}
			return task.UpdateRecord(ctx, func(record *records.Record) {
				record.ExtraSANs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.ExtraSANs, r.apiNames))))
			})
		})
	}
	if admin := state.Leader.PKI()["admin.conf"]; r.applied.Spec.API.StoreAdminConf && len(admin) > 0 {
		work.Add("store admin.conf in a Secret", func(ctx context.Context) error { return state.API.SetAdminSecret(ctx, admin) })
	}
	return work, nil
}

// InTrouble reports whether a master is down or has expired certificates. Such masters may need each other to come back.
func (r *Renewal) InTrouble(member *run.Member) bool {
	return member.IsUsableMaster() && (r.nodes[member].down || r.nodes[member].expired)
}

package certificates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Find observes the cluster, and reads the certificates of each node in its record.
func (r *Renewal) Find(ctx context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	added, err := pki.CheckNames(r.SANs)
	if err != nil {
		return nil, problem.Invalid{Err: err}
	}
	snap, err := task.Observe(ctx, observe.Scope{})
	if err != nil {
		return nil, err
	} else if err := cmp.Or(health.Data(snap), health.Established(snap)); err != nil {
		return nil, err
	}
	if r.applied, err = snap.Record.Applied(); err != nil {
		return nil, err
	}
	r.apiNames = slices.Compact(slices.Sorted(slices.Values(append(added, snap.Record.ExtraSANs...))))
	if task.Adopt(plan.KeepRecorded(state.File, snap)); !state.Leader.Intent.TakesPart() {
		return nil, fmt.Errorf("master %s is not in the cluster's record: run `slipway apply` first", state.Leader.Label())
	}
	for _, member := range state.Members() {
		member.SetErr(cmp.Or(member.Err, checkRenewable(&member.Node, snap.Record)))
	}
	if err := r.read(ctx, task); err != nil {
		return nil, err
	}
	load := pki.LoadAuthorityWithoutEtcd
	if slices.ContainsFunc(state.Members(), func(m *run.Member) bool { return m.Err == nil && r.nodes[m].RunsEtcd }) {
		load = pki.LoadAuthority
	}
	r.authority, err = load(state.Leader.PKI())
	return nil, errors.Join(state.Leader.Err, err)
}

func checkRenewable(node *snapshot.Node, record *records.Record) error {
	switch recorded, _ := record.Node(node.Name); {
	case node.Facts == nil:
		return fmt.Errorf("%w: the node is %s; bring it back, and renew again", infradriver.ErrUnreachable, node.Power)
	case node.Loss != "":
		return fmt.Errorf("%s: join it again with `slipway apply`, and renew again", node.Loss)
	case node.Host.IsMaster() != recorded.IsMaster():
		return errors.New("the Clusterfile gives the node other roles than it has: correct them")
	case !node.Installed() || !node.Holds() || (recorded.IsMaster() && (!node.HasCA || !node.Established())):
		return errors.New("the node has not joined the cluster: run `slipway apply`")
	}
	return nil
}

func (r *Renewal) read(ctx context.Context, task *run.Task) error {
	const atOnce = 64
	state := task.State()
	r.nodes = map[*run.Member]*renewing{}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, member := range state.Members() {
		node := &renewing{}
		if r.nodes[member] = node; member.Err != nil {
			continue
		}
		group.Go(func() error {
			if node.Held, member.Err = nodecerts.Read(ctx, task.NodeOf(member), &member.Node); member.Err != nil {
				return context.Cause(ctx)
			}
			if ca, has := node.PKI["pki/ca.crt"]; has && !pki.SameCA(ca, state.Authority.CACert()) {
				member.Err = fmt.Errorf("the node trusts another CA than %s does: put back its %s", state.Leader.Label(), snapshot.CACertPath)
			}
			node.down = member.Host.IsMaster() && !member.Serving(ctx)
			node.expired = slices.ContainsFunc(node.List(), func(found pki.Found) bool { return found.Expired(time.Now()) })
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

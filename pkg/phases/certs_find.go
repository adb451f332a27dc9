package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

func (r *renewal) find(ctx context.Context, public *Task) ([]string, error) {
	task := public.inner()
	state, name := task.Cluster(), task.Cluster().File.Metadata.Name
	added, err := pki.CheckNames(r.sans)
	if err != nil {
		return nil, run.Invalid{Err: err}
	}
	record, err := state.Survey(ctx, task)
	switch {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(state.All(), state.Holds):
		return nil, fmt.Errorf("%w named %s", run.ErrNoCluster, name)
	case state.CheckData(record) != nil:
		return nil, state.CheckData(record)
	case record == nil || state.Authority == nil || !state.Leader.Established():
		return nil, fmt.Errorf("no running master of cluster %s has a usable CA and a finished control plane: see `slipway certs` and `slipway status`", name)
	}
	if r.applied, err = record.Applied(); err != nil {
		return nil, err
	}
	r.apiNames = slices.Compact(slices.Sorted(slices.Values(append(added, record.ExtraSANs...))))
	state.Record, state.Members, state.Strays = record, renewableMembers(task, record), nil
	if !slices.Contains(state.Members, state.Leader) {
		return nil, fmt.Errorf("master %s is not in the cluster's record: run `slipway apply` first", state.Leader.Label())
	}
	if err := r.read(ctx, task); err != nil {
		return nil, err
	}
	load := pki.LoadAuthorityWithoutEtcd
	if slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Err == nil && r.nodes[m].RunsEtcd }) {
		load = pki.LoadAuthority
	}
	r.authority, err = load(state.Leader.PKI())
	return nil, errors.Join(state.Leader.Err, err)
}

// renewableMembers returns the nodes in the record. Those that cannot be worked on have an Err.
func renewableMembers(task *run.Task, record *records.Record) []*run.Member {
	return recordedMembers(task, record, func(member *run.Member, node records.Node) error {
		switch {
		case member.Facts == nil:
			return fmt.Errorf("%w: the node is %s; bring it back, and renew again", infradriver.ErrUnreachable, member.State)
		case member.Loss != "":
			return fmt.Errorf("%s: join it again with `slipway apply`, and renew again", member.Loss)
		case member.Host.IsMaster() != node.IsMaster():
			return errors.New("the Clusterfile gives the node other roles than it has: correct them")
		case !member.Installed(record.Name) || !task.Cluster().Holds(member) || (node.IsMaster() && (member.Client == nil || !member.Established())):
			return errors.New("the node has not joined the cluster: run `slipway apply`")
		}
		return nil
	})
}

func (r *renewal) read(ctx context.Context, task *run.Task) error {
	const atOnce = 64
	state := task.Cluster()
	r.nodes = map[*run.Member]*renewing{}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, member := range state.Members {
		node := &renewing{}
		if r.nodes[member] = node; member.Err != nil {
			continue
		}
		group.Go(func() error {
			if node.Held, member.Err = nodecerts.Read(ctx, task.For(member)); member.Err != nil {
				return context.Cause(ctx)
			}
			if ca, has := node.PKI["pki/ca.crt"]; has && !pki.SameCA(ca, state.Authority.CACert()) {
				member.Err = fmt.Errorf("the node trusts another CA than %s does: put back its %s", state.Leader.Label(), run.CACertPath)
			}
			node.down = member.Host.IsMaster() && !member.Serving(ctx)
			node.expired = slices.ContainsFunc(node.List(), func(found pki.Found) bool { return found.Expired(time.Now()) })
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

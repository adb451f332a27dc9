package phases

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// JoinMasters brings up the other masters, all at once but for their entry into etcd.
func (builtin) JoinMasters() Phase {
	return withSteps(
		Phase{Name: "JoinMasters", Waits: []string{initName, evictName}, Nodes: func(t *Task) bool {
			return t.Host().IsMaster() && t.inner().Member() != t.inner().Cluster().Leader
		}},
		step{name: "issue certificates", left: certificatesLeft, do: issueCertificates},
		writeNode(),
		step{name: "start kubelet", do: startJoiningKubelet, left: unconfigured},
		step{name: "join etcd", left: membershipLeft, do: joinEtcd},
		// An API server that starts before its etcd has a vote gives up, and is restarted only slowly.
		step{name: "start the control plane", do: startJoinedControlPlane, left: func(ctx context.Context, task *run.Task) (bool, error) {
			left, err := unconfigured(ctx, task)
			return left || lacksAny(task.Member(), controlPlaneManifests()...), err
		}},
		awaitAPI(),
		step{name: "finish joining", left: handoverLeft, do: finishJoining},
	)
}

// initPhase runs a phase of `kubeadm init` that concerns only this node, and so suits any master.
func initPhase(name string) func(context.Context, *run.Task) error {
	return func(ctx context.Context, task *run.Task) error {
		if err := writeInitFile(ctx, task); err != nil {
			return err
		}
		return kubeadmInit(ctx, task, name)
	}
}

// unconfigured also counts a join that an earlier run began with other settings.
func unconfigured(_ context.Context, task *run.Task) (bool, error) {
	member := task.Member()
	if !member.Started() || member.Roll != nil {
		return !member.Started(), nil
	}
	runs, err := revision.Read(member.Facts)
	return runs.Settings != task.Cluster().Kubeadm.NodeDigest(true), err
}

func startJoiningKubelet(ctx context.Context, task *run.Task) error {
	if err := replaceLeftoverPods(ctx, task); err != nil {
		return err
	}
	return initPhase("kubelet-start")(ctx, task)
}

func startJoinedControlPlane(ctx context.Context, task *run.Task) error {
	if err := initPhase("control-plane")(ctx, task); err != nil {
		return err
	}
	return writeRevision(ctx, task)
}

// membershipLeft goes by the API server, which only a voting member can serve.
func membershipLeft(ctx context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	state, member := task.Cluster(), task.Member()
	if state.Kubeadm.ExternalEtcd() != nil {
		return false, nil
	}
	return lacksAny(member, manifestDir+"etcd.yaml") || (!member.Established() && !member.Serving(ctx)), nil
}

// joinEtcd first finishes any join that an earlier run began, since etcd admits one learner at a time.
func joinEtcd(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	state.Membership.Lock()
	defer state.Membership.Unlock()
	if state.MembershipErr != nil {
		return state.MembershipErr
	}
	begun := slices.DeleteFunc(slices.Clone(state.Members), func(m *run.Member) bool {
		return m.Err != nil || !m.Has(etcdJoinFile) || m.Established() || m.Serving(ctx)
	})
	for _, member := range append(begun, task.Member()) {
		if member.InEtcd {
			continue
		}
		if err := addEtcdMember(ctx, task.For(member)); err != nil {
			state.MembershipErr = fmt.Errorf("%s has not joined etcd: %w", member.Label(), err)
			return state.MembershipErr
		}
		member.InEtcd = true
	}
	return nil
}

// addEtcdMember adds the node as a learner unless it is a member, starts its etcd, and promotes it
// unless it votes. Nothing is removed or reset.
func addEtcdMember(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	config, err := state.Kubeadm.JoinFile(kubeadmNode(task), kubeadm.Join{DiscoveryFile: pki.Dir + "/admin.conf", ControlPlane: true})
	if err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, infradriver.NewFile(etcdJoinFile, 0o600, config)); err != nil {
		return err
	}
	// The phase that is left has had several names; these have had one.
	call := kubeadmCall{verb: "join", config: etcdJoinFile, skipPhases: []string{
		"preflight", "control-plane-prepare", "check-etcd", "kubelet-start", "kubelet-wait-bootstrap",
		"control-plane-join/mark-control-plane", "wait-control-plane",
	}}
	if state.Record.VIP.IsValid() {
		call.via = state.Leader.Addrs()[0]
	}
	return call.run(ctx, task)
}

func handoverLeft(_ context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	return !task.Member().Established(), nil
}

// finishJoining restarts kubelet on rotated certificates, which also ends its back-off from the
// time when it had no API server.
func finishJoining(ctx context.Context, task *run.Task) error {
	if err := kubeadmInit(ctx, task, "kubelet-finalize"); err != nil || !hasPodNetwork(task) {
		return err
	}
	if err := awaitReadiness(ctx, task); err != nil {
		return err
	}
	state := task.Cluster()
	state.Membership.Lock()
	defer state.Membership.Unlock()
	return state.API.SpreadDNS(ctx, task.Member().Name())
}

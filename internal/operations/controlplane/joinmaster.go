package controlplane

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// JoinMaster brings up a master other than the leading one.
func JoinMaster(_ context.Context, task *run.Task) (run.Steps, error) {
	return run.Steps{
		{What: "issue certificates", Needed: CertificatesLeft, Do: IssueCertificates},
		joiningKubeletCertStep(task.Member()),
		writeNodeStep(),
		{What: "start kubelet", Needed: unconfigured, Do: startJoiningKubelet},
		{What: "join etcd", Needed: membershipLeft, Do: joinEtcd},
		// An API server that starts before its etcd has a vote gives up, and is restarted only slowly.
		{What: "start the control plane", Needed: joinedControlPlaneLeft, Do: startJoinedControlPlane},
		{What: "wait for the API server", Kind: plan.Wait, Needed: apiIsDown, Do: verify.AwaitAPI},
		{What: "finish joining", Needed: handoverLeft, Do: finishJoining},
	}, nil
}

// membership lets one master at a time join etcd, which admits one learner.
type membership struct {
	sync.Mutex
	// joined are the masters that this run has seen get a vote. err stops the others after one has failed half way.
	joined []*run.Member
	err    error
}

// initPhase runs a phase of `kubeadm init` that concerns only this node, and so suits any master.
func initPhase(ctx context.Context, task *run.Task, name string) error {
	if err := WriteInitFile(ctx, task); err != nil {
		return err
	}
	return KubeadmInit(ctx, task, name)
}

func joinedControlPlaneLeft(ctx context.Context, task *run.Task) (bool, error) {
	left, err := unconfigured(ctx, task)
	return left || task.Member().LacksAny(snapshot.Manifests(false)...), err
}

// unconfigured also counts a join that an earlier run began with other settings.
func unconfigured(_ context.Context, task *run.Task) (bool, error) {
	member := task.Member()
	if !member.Started() || member.Upgrade != nil {
		return !member.Started(), nil
	}
	runs, err := revision.Read(member.Facts)
	return runs.Settings != task.State().Kubeadm.NodeDigest(true), err
}

func startJoiningKubelet(ctx context.Context, task *run.Task) error {
	if err := replaceLeftoverPods(ctx, task); err != nil {
		return err
	}
	return initPhase(ctx, task, "kubelet-start")
}

func startJoinedControlPlane(ctx context.Context, task *run.Task) error {
	if err := initPhase(ctx, task, "control-plane"); err != nil {
		return err
	}
	return task.Node().WriteFiles(ctx, revisionFile(task))
}

// membershipLeft goes by the API server, which only a voting member can serve.
func membershipLeft(ctx context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	state, member := task.State(), task.Member()
	if state.Kubeadm.ExternalEtcd() != nil {
		return false, nil
	}
	return member.LacksAny(staticpod.Etcd.Manifest()) || (!member.Established() && !member.Serving(ctx)), nil
}

// joinEtcd first finishes any join that an earlier run began, since etcd admits one learner at a time.
func joinEtcd(ctx context.Context, task *run.Task) error {
	state := task.State()
	turn := run.Shared[membership](task)
	turn.Lock()
	defer turn.Unlock()
	if turn.err != nil {
		return turn.err
	}
	begun := slices.DeleteFunc(state.Members(), func(m *run.Member) bool {
		return m.Err != nil || !m.Has(snapshot.EtcdJoinFile) || m.Established() || m.Serving(ctx)
	})
	for _, member := range append(begun, task.Member()) {
		if slices.Contains(turn.joined, member) {
			continue
		}
		if err := addEtcdMember(ctx, task.For(member)); err != nil {
			turn.err = fmt.Errorf("%s has not joined etcd: %w", member.Label(), err)
			return turn.err
		}
		turn.joined = append(turn.joined, member)
	}
	return nil
}

// addEtcdMember adds the node as a learner unless it is a member, starts its etcd, and promotes it
// unless it votes. Nothing is removed or reset.
func addEtcdMember(ctx context.Context, task *run.Task) error {
	state := task.State()
	config, err := state.Kubeadm.JoinFile(KubeadmNode(task), kubeadm.Join{DiscoveryFile: pki.Dir + "/admin.conf", ControlPlane: true})
	if err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, infradriver.NewFile(snapshot.EtcdJoinFile, 0o600, config)); err != nil {
		return err
	}
	// The phase that is left has had several names; these have had one.
	call := kubeadmCall{verb: "join", config: snapshot.EtcdJoinFile, skipPhases: []string{
		"preflight", "control-plane-prepare", "check-etcd", "kubelet-start", "kubelet-wait-bootstrap",
		"control-plane-join/mark-control-plane", "wait-control-plane",
	}}
	if state.Record().VIP.IsValid() {
		call.via = state.Leader.Addrs()[0]
	}
	return untilItVotes(ctx, task, call.run)
}

func handoverLeft(_ context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	return !task.Member().Established(), nil
}

// finishJoining restarts kubelet on rotated certificates, which also ends its back-off from the
// time when it had no API server.
func finishJoining(ctx context.Context, task *run.Task) error {
	if err := KubeadmInit(ctx, task, "kubelet-finalize"); err != nil || !task.State().HasPodNetwork() {
		return err
	}
	if err := verify.AwaitReady(ctx, task); err != nil {
		return err
	}
	state := task.State()
	turn := run.Shared[membership](task)
	turn.Lock()
	defer turn.Unlock()
	return state.API.SpreadDNS(ctx, task.Member().Name)
}

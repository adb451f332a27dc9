// Package controlplane drives kubeadm: it founds a cluster, and joins masters and workers to it.
package controlplane

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Init brings up the control plane on the leading master, and stores the record.
func Init(_ context.Context, task *run.Task) (run.Steps, error) {
	return run.Steps{
		{What: "issue certificates", Needed: CertificatesLeft, Do: IssueCertificates},
		joiningKubeletCertStep(task.Member()),
		{What: "start the control plane", Needed: controlPlaneLeft, Do: Start},
		{What: "wait for the API server", Kind: plan.Wait, Needed: apiIsDown, Do: awaitFirstAPI},
		writeNodeStep(),
		{What: "configure the cluster", Needed: run.IfAPIAnswers(ConfigurationLeft), Do: configureCluster},
		{What: "store the record", Needed: run.IfAPIAnswers(recordLeft), Do: storeRecord},
	}, nil
}

func controlPlaneLeft(ctx context.Context, task *run.Task) (bool, error) {
	member := task.Member()
	if !member.Started() || member.LacksAny(task.State().Manifests()...) {
		return true, nil
	}
	if member.Established() {
		return false, nil
	}
	// An earlier attempt may have been cut off, or have failed on a setting that is now corrected.
	if !task.APIAnswers(ctx) {
		return true, nil
	}
	return ConfigurationLeft(ctx, task)
}

// ConfigurationLeft goes by the record, which is stored after kubeadm's last phase and in the same
// etcd. So an add-on that the user has since removed is not put back.
func ConfigurationLeft(ctx context.Context, task *run.Task) (bool, error) {
	state := task.State()
	// This comes before all that is written to a new cluster, which one that has lost its data looks like.
	if err := state.Observer.CheckLateAPI(ctx, state.Leader.Machine, state.Record()); err != nil {
		return false, err
	}
	stored, err := records.FromSecret(ctx, state.API)
	if errors.Is(err, records.ErrDamaged) {
		return false, nil
	}
	// Others join only after it, so with one of them the Secret has merely been deleted.
	joined := slices.ContainsFunc(state.Members(), func(m *run.Member) bool { return m != state.Leader && m.Started() })
	return stored == nil && (!joined || !state.Leader.Established()), err
}

func configureCluster(ctx context.Context, task *run.Task) error {
	// kubeadm takes the CoreDNS of an earlier attempt for one to migrate from, and refuses any
	// version that is newer than itself.
	if task.Member().Started() {
		if err := task.State().API.DeleteDNS(ctx); err != nil {
			return err
		}
	}
	call := configuration(task.State())
	if err := call.run(ctx, task); err != nil {
		return err
	}
	if err := task.State().API.LetNodesReadAhead(ctx); err != nil {
		return err
	}
	return verify.AwaitAPI(ctx, task)
}

// configuration is kubeadm's last phases. kubelet is on its rotated certificate by then, and needs
// kubelet.conf only at its next start.
func configuration(state *run.State) kubeadmCall {
	call := kubeadmCall{verb: "init", config: snapshot.KubeadmFile, leavesKubelet: true}
	// A phase that runs alone would install a disabled add-on, and not wait for an outside balancer.
	if wanted := state.Kubeadm.Cluster; wanted.DNS.Disabled || wanted.Proxy.Disabled || state.File.Spec.API.Endpoint != "" {
		call.skipPhases = initPhasesBut("upload-config", "bootstrap-token", "kubelet-finalize", "addon")
		return call
	}
	// One kubeadm would make more requests than its own rate limit allows.
	call.skipPhases, call.beside = initPhasesBut("bootstrap-token", "kubelet-finalize"), []string{"addon", "upload-config"}
	return call
}

func recordLeft(ctx context.Context, task *run.Task) (bool, error) {
	published, err := task.State().Records.IsPublished(ctx, task.State().API)
	return !published, err
}

func storeRecord(ctx context.Context, task *run.Task) error {
	state := task.State()
	state.Initialised.Store(true)
	err := state.Records.Publish(ctx, state.API)
	if err == nil && state.Operator.Initialised != nil {
		state.Operator.Initialised()
	}
	return err
}

// awaitFirstAPI lets kubeadm begin on a new cluster while the default roles are still being written.
// Elsewhere it may not: the steps that follow take an API server that is not ready for a new one.
func awaitFirstAPI(ctx context.Context, task *run.Task) error {
	if task.Member().Started() || task.State().File.Spec.API.Endpoint != "" {
		return verify.AwaitAPI(ctx, task)
	}
	return verify.AwaitAnswer(ctx, task, "the API server", task.Member().Client.ReadyButForRoles)
}

func apiIsDown(ctx context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	return !task.Member().Serving(ctx), nil
}

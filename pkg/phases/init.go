package phases

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

const initName = "Init"

// Init makes the cluster's PKI and brings up the control plane on the first master.
func (builtin) Init() Phase {
	return withSteps(
		Phase{Name: initName, Nodes: leads},
		step{name: "issue certificates", left: certificatesLeft, do: issueCertificates},
		step{name: "start the control plane", left: controlPlaneLeft, do: startControlPlane},
		step{name: "wait for the API server", waits: true, left: awaitAPI().left, do: awaitFirstAPI},
		writeNode(),
		step{name: "configure the cluster", left: ifServing(configurationLeft), do: configureCluster},
		step{name: "store the record", left: ifServing(recordLeft), do: func(ctx context.Context, task *run.Task) error {
			state := task.Cluster()
			state.Initialised.Store(true)
			return state.Record.ToSecret(ctx, state.API)
		}},
		refuseRemoved(),
	)
}

func leads(task *Task) bool { return task.inner().Member() == task.inner().Cluster().Leader }

func writeInitFile(ctx context.Context, task *run.Task) error {
	content, err := task.Cluster().Kubeadm.InitFile(kubeadmNode(task))
	if err != nil {
		return err
	}
	return task.Node().WriteFiles(ctx, infradriver.NewFile(kubeadmFile, 0o600, content))
}

func controlPlaneLeft(ctx context.Context, task *run.Task) (bool, error) {
	member := task.Member()
	if !member.Started() || lacksAny(member, manifests(task.Cluster().Kubeadm)...) {
		return true, nil
	}
	if member.Established() {
		return false, nil
	}
	// An earlier attempt may have been cut off, or have failed on a setting that is now corrected.
	if !serving(ctx, task) {
		return true, nil
	}
	return configurationLeft(ctx, task)
}

// configurationLeft goes by the record, which is stored after kubeadm's last phase and in the same
// etcd. So an add-on that the user has since removed is not put back.
func configurationLeft(ctx context.Context, task *run.Task) (bool, error) {
	state := task.Cluster()
	// This comes before all that is written to a new cluster, which one that has lost its data looks like.
	if err := state.CheckLateAPI(ctx, state.Leader); err != nil {
		return false, err
	}
	stored, err := records.FromSecret(ctx, state.API)
	if errors.Is(err, records.ErrDamaged) {
		return false, nil
	}
	// Others join only after it, so with one of them the Secret has merely been deleted.
	joined := slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m != state.Leader && m.Started() })
	return stored == nil && (!joined || !state.Leader.Established()), err
}

func configureCluster(ctx context.Context, task *run.Task) error {
	// kubeadm takes the CoreDNS of an earlier attempt for one to migrate from, and refuses any
	// version that is newer than itself.
	if task.Member().Started() {
		if err := task.Cluster().API.DeleteDNS(ctx); err != nil {
			return err
		}
	}
	call := configuration(task.Cluster())
	if err := call.run(ctx, task); err != nil {
		return err
	}
	return awaitAPI().do(ctx, task)
}

// configuration is kubeadm's last phases. kubelet is on its rotated certificate by then, and needs
// kubelet.conf only at its next start.
func configuration(state *run.Cluster) kubeadmCall {
	call := kubeadmCall{verb: "init", config: kubeadmFile, leavesKubelet: true}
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
	state := task.Cluster()
	stored, err := records.FromSecret(ctx, state.API)
	if errors.Is(err, records.ErrDamaged) {
		return true, nil
	}
	return stored == nil || !bytes.Equal(stored.Encode(), state.Record.Encode()), err
}

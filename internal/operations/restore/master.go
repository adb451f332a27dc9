package restore

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/apps/builtin"
	"github.com/slipway/slipway/internal/apps/provision"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
)

// StartMaster founds the cluster again on the first master, with the backup's CA and data.
func (r *Restoration) StartMaster(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	if task.Member().Intent != plan.Restore {
		steps = r.send(task)
	}
	if !r.Archive.ExternalEtcd {
		steps.Add("give etcd the snapshot", func(ctx context.Context) error {
			return controlplane.FoundEtcd(ctx, task, stagedDatabase(task.State()))
		})
	}
	steps = append(steps, run.Steps{
		{What: "issue certificates from the backup's CA", Do: controlplane.IssueCertificates},
		controlplane.KubeletCertStep(),
		{What: "provide the container images", Needed: func(context.Context, *run.Task) (bool, error) { return provision.Concerns(task), nil }, Do: provideImages},
		{What: "start the control plane", Do: controlplane.Start},
		{What: "wait for the API server", Kind: plan.Wait, Do: verify.AwaitAPI},
		builtin.UnbindRevoked(),
		{Do: moveVolumes},
		{What: "forget the nodes that are gone", Do: r.forgetNodes},
		{What: "write the Node", Do: controlplane.WriteNode},
	}...)
	if task.State().Record().Endpoint != "" {
		steps = append(steps, run.Step{What: "see where api.endpoint leads", Do: checkEndpoint})
	}
	return append(steps, run.Step{What: "configure the cluster", Do: r.configure}), nil
}

// provideImages has the registry up before kubelet starts a pod. It needs the master's certificates.
func provideImages(ctx context.Context, task *run.Task) error {
	steps, err := provision.Steps(ctx, task)
	if err != nil {
		return err
	}
	return steps.Do(ctx, task)
}

// checkStoredRecord fails if the API cannot read Secrets, or if an external etcd holds other data than the backup's.
func (r *Restoration) checkStoredRecord(ctx context.Context, api *kube.API) error {
	switch stored, err := records.FromSecret(ctx, api); {
	case errors.Is(err, records.ErrDamaged): // the restore writes a new one
		return nil
	case err != nil:
		return err
	case r.Archive.ExternalEtcd && (stored == nil || stored.UID != r.Archive.Record.UID):
		return plan.ErrForeignEtcd
	}
	return nil
}

// forgetNodes keeps a Node, with its pods and what users have put on it, if a node of that name is to join.
func (r *Restoration) forgetNodes(ctx context.Context, task *run.Task) error {
	state := task.State()
	api := state.API
	if err := r.checkStoredRecord(ctx, api); err != nil {
		return err
	}
	state.Initialised.Store(true)
	if err := api.DeleteMirrorPods(ctx); err != nil {
		return err
	}
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if !hasSuccessor(node, state.Record()) {
			err = errors.Join(guard.DeleteRestoredNode(ctx, task, node.Name), api.DeleteLease(ctx, corev1.NamespaceNodeLease, node.Name))
		} else if err = api.Uncordon(ctx, node.Name); err == nil && node.Name != task.Member().Name {
			err = api.ForgetReport(ctx, node.Name)
		}
		if err != nil {
			return err
		}
	}
	// The new ones would wait for the old holders' time to run out.
	return errors.Join(api.DeleteLease(ctx, metav1.NamespaceSystem, "kube-controller-manager"), api.DeleteLease(ctx, metav1.NamespaceSystem, "kube-scheduler"))
}

// hasSuccessor reports whether the record has a node that can take this Node over. Pod ranges cannot change.
func hasSuccessor(node corev1.Node, record *records.Record) bool {
	recorded, found := record.Node(node.Name)
	var ranges []string
	for _, each := range recorded.PodCIDRs {
		ranges = append(ranges, each.String())
	}
	return found && (len(node.Spec.PodCIDRs) == 0 || slices.Equal(node.Spec.PodCIDRs, ranges))
}

// configure finishes the master, and leads kube-proxy to the API if that has moved.
func (r *Restoration) configure(ctx context.Context, task *run.Task) error {
	state := task.State()
	if err := controlplane.KubeadmInit(ctx, task, "kubelet-finalize"); err != nil || state.Record().Endpoint == r.Archive.Record.Endpoint {
		return err
	}
	if proxy, err := state.API.Proxy(ctx); err != nil || proxy.Image == "" || state.Kubeadm.Cluster.Proxy.Disabled {
		return err
	}
	if err := controlplane.KubeadmPhase(ctx, task, "addon", "kube-proxy"); err != nil {
		return err
	}
	return state.API.RestartProxy(ctx, state.Record().Kubeadm)
}

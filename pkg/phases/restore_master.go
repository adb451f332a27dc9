package phases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

var errForeignEtcd = errors.New("the external etcd does not hold the backup's cluster: restore its snapshot there, and run this again")

func stagedDatabase(state *run.Cluster) string {
	return path.Join(state.Kubeadm.EtcdDataDir(), "restored.db")
}

func (r *restoration) stage(_ context.Context, task *run.Task) (work chores, _ error) {
	work.add("send etcd's snapshot", func(ctx context.Context) error {
		return task.Node().WriteFiles(ctx, install.Metered("snapshot", []infradriver.File{r.database}, task)...)
	})
	return work, nil
}

// revive founds the cluster again on the first master, with the backup's CA and data.
func (r *restoration) revive(ctx context.Context, task *run.Task) (work chores, err error) {
	if !r.archive.ExternalEtcd && !r.replaces((*Task)(task)) {
		if work, err = r.stage(ctx, task); err != nil {
			return nil, err
		}
	}
	add := func(name string, do func(context.Context, *run.Task) error) {
		work.add(name, func(ctx context.Context) error { return do(ctx, task) })
	}
	if !r.archive.ExternalEtcd {
		work.add("give etcd the snapshot", func(ctx context.Context) error { return foundEtcd(ctx, task, stagedDatabase(task.Cluster())) })
	}
	add("issue certificates from the backup's CA", issueCertificates)
	add("start the control plane", startControlPlane)
	add("wait for the API server", awaitAPI().do)
	add("forget the nodes that are gone", r.forgetNodes)
	add("write the Node", writeNode().do)
	if task.Cluster().Record.Endpoint != "" {
		add("see where api.endpoint leads", checkEndpoint)
	}
	add("configure the cluster", r.configure)
	return work, nil
}

// forgetNodes keeps a Node, with its pods and what users have put on it, if a node of that name is to join.
func (r *restoration) forgetNodes(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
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
		if !isSucceeded(node, state.Record) {
			err = errors.Join(api.ForgetNode(ctx, node.Name), api.DeleteLease(ctx, corev1.NamespaceNodeLease, node.Name))
		} else if err = api.Readmit(ctx, node.Name); err == nil && node.Name != task.Member().Name() {
			err = api.ForgetReport(ctx, node.Name)
		}
		if err != nil {
			return err
		}
	}
	// The new ones would wait for the old holders' time to run out.
	return errors.Join(api.DeleteLease(ctx, metav1.NamespaceSystem, "kube-controller-manager"), api.DeleteLease(ctx, metav1.NamespaceSystem, "kube-scheduler"))
}

// isSucceeded reports whether the record has a node that can take this Node over. Pod ranges cannot change.
func isSucceeded(node corev1.Node, record *records.Record) bool {
	recorded, found := record.Node(node.Name)
	var ranges []string
	for _, each := range recorded.PodCIDRs {
		ranges = append(ranges, each.String())
	}
	return found && (len(node.Spec.PodCIDRs) == 0 || slices.Equal(node.Spec.PodCIDRs, ranges))
}

// checkEndpoint stops before kubeadm, which goes through the outside balancer, changes the cluster
// that the backup was taken from: that one accepts the same credentials.
func checkEndpoint(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	if err := state.Record.ToSecret(ctx, state.API); err != nil {
		return err
	}
	var last error
	err := await(ctx, task, "api.endpoint to lead to the restored master", nil, func(ctx context.Context) (err error) {
		last, err = askEndpoint(ctx, task.Node(), state.Record)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(err, last)
	}
	return err
}

// askEndpoint wants many answers in a row, each on a connection of its own, since a balancer may have
// both clusters behind it. last is why the latest request had none.
func askEndpoint(ctx context.Context, node infradriver.Node, record *records.Record) (last, err error) {
	const enough = 12
	for inARow := 0; inARow < enough; {
		var answer bytes.Buffer
		failure := node.Run(ctx, infradriver.Command{Stdout: &answer, Argv: []string{
			"/usr/local/bin/kubectl", "--kubeconfig", pki.Dir + "/admin.conf", "--request-timeout", "10s", "get", "--raw", records.SecretURL,
		}})
		switch {
		case ctx.Err() != nil:
			return last, context.Cause(ctx)
		case failure != nil:
			last, inARow = failure, 0
			_ = pause(ctx, 300*time.Millisecond) // the next round sees ctx end
		case record.IsStoredAs(answer.Bytes()):
			inARow++
		default:
			return nil, fmt.Errorf("api.endpoint %s still leads to another copy of this cluster: point it at the new masters alone, or name another, and run this again", record.Endpoint)
		}
	}
	return nil, nil
}

// configure finishes the master, and leads kube-proxy to the API if that has moved.
func (r *restoration) configure(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	if err := kubeadmInit(ctx, task, "kubelet-finalize"); err != nil || state.Record.Endpoint == r.archive.Record.Endpoint {
		return err
	}
	if proxy, err := state.API.Proxy(ctx); err != nil || proxy.Image == "" || state.Kubeadm.Cluster.Proxy.Disabled {
		return err
	}
	if err := kubeadmPhase(ctx, task, "addon", "kube-proxy"); err != nil {
		return err
	}
	return state.API.RestartProxy(ctx, state.Record.Kubeadm)
}

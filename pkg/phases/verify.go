package phases

import (
	"context"
	"io"
	"strconv"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Verify waits until each node is usable: Ready, and answered by cluster DNS at its Service address.
// It changes nothing.
func Verify() Phase {
	return withSteps(
		Phase{Name: "Verify", Nodes: EveryNode, Waits: []string{initName}},
		step{name: "wait for the controller manager", waits: true, left: ifServing(controllersLeft), do: awaitControllers},
		step{name: "wait for the node", waits: true, left: ifServing(readinessLeft), do: awaitReadiness},
		step{name: "wait for cluster DNS", waits: true, left: dnsLeft, do: awaitDNS},
	)
}

func controllersLeft(ctx context.Context, task *run.Task) (bool, error) {
	if task.Member() != task.Cluster().Leader {
		return false, nil
	}
	admits, err := task.Cluster().API.AdmitsPods(ctx)
	return !admits, err
}

func awaitControllers(ctx context.Context, task *run.Task) error {
	return await(ctx, task, "the controller manager", []string{"kube-controller-manager"}, func(ctx context.Context) error {
		return poll(ctx, func(ctx context.Context) bool {
			left, err := controllersLeft(ctx, task)
			return err == nil && !left
		})
	})
}

// hasPodNetwork is false when the user brings one later; until then no node can be Ready.
func hasPodNetwork(task *run.Task) bool {
	return task.Cluster().File.Spec.Network.CNI != clusterfile.CNINone
}

func readinessLeft(ctx context.Context, task *run.Task) (bool, error) {
	node, err := task.Cluster().API.Node(ctx, task.Member().Name())
	if !hasPodNetwork(task) {
		return !cluster.Registered(node), err
	}
	return !cluster.Schedulable(node), err
}

func awaitReadiness(ctx context.Context, task *run.Task) error {
	what, done := "the node to be Ready", cluster.Schedulable
	if !hasPodNetwork(task) {
		what, done = "kubelet to register", cluster.Registered
	}
	return await(ctx, task, what, []string{install.KubeletUnit, install.ContainerdUnit}, func(ctx context.Context) error {
		return task.Cluster().API.AwaitNode(ctx, task.Member().Name(), done)
	})
}

func dnsLeft(ctx context.Context, task *run.Task) (bool, error) {
	addons := task.Cluster().Kubeadm.Cluster
	if !hasPodNetwork(task) || addons.DNS.Disabled || addons.Proxy.Disabled {
		return false, nil
	}
	if task.Member().Facts == nil || !task.Member().Facts.Has(install.KubeletConfig) {
		return true, nil
	}
	return probeDNS(ctx, task, 1) != nil, nil
}

func awaitDNS(ctx context.Context, task *run.Task) error {
	return await(ctx, task, "cluster DNS to answer", []string{"kube-proxy", "coredns", "kube-scheduler"}, func(ctx context.Context) error {
		// A bounded probe ends by itself if Slipway is killed.
		return poll(ctx, func(ctx context.Context) bool { return probeDNS(ctx, task, 100) == nil })
	})
}

// probeDNS goes through kube-proxy's rules and the pod network to CoreDNS, and so tests all three.
func probeDNS(ctx context.Context, task *run.Task, tries int) error {
	state := task.Cluster()
	// kubeadm gives cluster DNS the tenth address of the first service subnet.
	server := state.File.Spec.Network.ServicePrefixes()[0].Addr()
	for range 10 {
		server = server.Next()
	}
	name := "kubernetes.default.svc." + state.Kubeadm.DNSDomain() + "."
	cmd := infradriver.Script("dns-probe", dnsProbeScript, server.String(), name, strconv.Itoa(tries))
	cmd.Argv = append([]string{"unshare", "--mount", "--propagation", "private"}, cmd.Argv...)
	cmd.Stdout = io.Discard
	return task.Node().Run(ctx, cmd)
}

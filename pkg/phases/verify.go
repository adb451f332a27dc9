package phases

import (
	"context"
	"io"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	verifyName        = "Verify"
	verifyNetworkName = "VerifyNetwork"
)

// Verify waits until each node is usable: Ready, and answered by cluster DNS at its Service address.
// Without the builtin pod network, it waits only until the node has registered. It changes nothing.
func (builtin) Verify() Phase {
	return withSteps(
		Phase{Name: verifyName, Passive: true, Nodes: EveryNode, Waits: []string{initName}},
		step{left: checkLateAPI},
		step{name: "wait for the controller manager", waits: true, left: ifServing(controllersLeft), do: awaitControllers},
		onlyIf(func(task *run.Task) bool { return task.Member().Host.IsMaster() && task.Member().Facts != nil },
			waitUntil("the control plane", func(ctx context.Context, task *run.Task) error { return task.Member().CheckControllers(ctx) },
				"kube-controller-manager", "kube-scheduler")),
		onlyIf(func(task *run.Task) bool { return !hasPodNetwork(task) },
			step{name: "wait for kubelet", waits: true, left: ifServing(registrationLeft), do: awaitRegistration}),
		onlyIf(hasPodNetwork, waitForNode()),
		onlyIf(hasPodNetwork, waitForDNS()),
	)
}

// VerifyNetwork does the rest of Verify's waiting after Guest, if an application is to bring the
// pod network.
func (builtin) VerifyNetwork() Phase {
	return withSteps(
		Phase{Name: verifyNetworkName, Passive: true, Waits: []string{initName, guestName}, Nodes: func(public *Task) bool {
			task := public.inner()
			return !hasPodNetwork(task) && len(task.Cluster().Images.OfType(image.TypeApplication)) > 0
		}},
		waitForNode(),
		waitForDNS(),
	)
}

// checkLateAPI leaves nothing to do: it passes or fails.
func checkLateAPI(ctx context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	if !task.Member().Serving(ctx) {
		return false, nil
	}
	return false, task.Cluster().CheckLateAPI(ctx, task.Member())
}

func waitForNode() step {
	return step{name: "wait for the node", waits: true, left: ifServing(readinessLeft), do: awaitReadiness}
}

func waitForDNS() step {
	return step{name: "wait for cluster DNS", waits: true, left: dnsLeft, do: awaitDNS}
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

func registrationLeft(ctx context.Context, task *run.Task) (bool, error) {
	node, err := task.Cluster().API.Node(ctx, task.Member().Name())
	return !kube.Registered(node), err
}

func awaitRegistration(ctx context.Context, task *run.Task) error {
	return awaitNode(ctx, task, "kubelet to register", kube.Registered)
}

func readinessLeft(ctx context.Context, task *run.Task) (bool, error) {
	node, err := task.Cluster().API.Node(ctx, task.Member().Name())
	return !kube.Schedulable(node), err
}

func awaitReadiness(ctx context.Context, task *run.Task) error {
	what := "the node to be Ready"
	if !hasPodNetwork(task) {
		what += ", which with network.cni: none takes an application that installs a pod network"
	}
	return awaitNode(ctx, task, what, kube.Schedulable)
}

func awaitNode(ctx context.Context, task *run.Task, what string, done func(*corev1.Node) bool) error {
	return await(ctx, task, what, []string{install.KubeletUnit, install.ContainerdUnit}, func(ctx context.Context) error {
		return task.Cluster().API.AwaitNode(ctx, task.Member().Name(), done)
	})
}

func dnsLeft(ctx context.Context, task *run.Task) (bool, error) {
	addons := task.Cluster().Kubeadm.Cluster
	if addons.DNS.Disabled || addons.Proxy.Disabled {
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

// Package verify waits until nodes are usable. It changes nothing.
package verify

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// Steps wait until the task's node is usable.
func Steps(_ context.Context, task *run.Task) (run.Steps, error) {
	member := task.Member()
	// Its tests would send nothing by its new routes.
	if member.IsBystander() {
		return nil, nil
	}
	steps := run.Steps{
		{Kind: plan.Wait, Needed: checkLateAPI},
		{What: "wait for the controller manager", Kind: plan.Wait, Needed: run.IfAPIAnswers(controllersLeft), Do: awaitControllers},
	}
	if member.Host.IsMaster() && member.Facts != nil {
		steps = append(steps, until("the control plane", func(ctx context.Context, _ *run.Task) error { return member.CheckControllers(ctx) }, "kube-controller-manager", "kube-scheduler"))
	}
	if member.Restarted && member.Started() {
		steps = append(steps, until("the restarted node", nodeIsBack, install.KubeletUnit, install.ContainerdUnit))
	}
	if !task.State().HasPodNetwork() {
		return append(steps, run.Step{What: "wait for kubelet", Kind: plan.Wait, Needed: run.IfAPIAnswers(registrationLeft), Do: awaitRegistration}), nil
	}
	return append(steps, networkSteps()...), nil
}

// AwaitsNetwork reports whether an application is to bring the pod network.
func AwaitsNetwork(task *run.Task) bool {
	return !task.State().HasPodNetwork() && len(task.State().OwnApplications()) > 0
}

// Network has the waits that Steps has left out for that.
func Network(_ context.Context, task *run.Task) (run.Steps, error) {
	if !AwaitsNetwork(task) {
		return nil, nil
	}
	return networkSteps(), nil
}

func networkSteps() run.Steps {
	return run.Steps{
		{What: "wait for the node", Kind: plan.Wait, Needed: run.IfAPIAnswers(readinessLeft), Do: AwaitReady},
		until("the enforcer of NetworkPolicy", checkEnforcer, enforcerContainer),
		trafficStep(),
	}
}

// until is a step that waits for look to find nothing wrong.
func until(what string, look func(context.Context, *run.Task) error, logs ...string) run.Step {
	return run.Step{
		What: "wait for " + what, Kind: plan.Wait,
		Needed: func(ctx context.Context, task *run.Task) (bool, error) { return look(ctx, task) != nil, nil },
		Do: func(ctx context.Context, task *run.Task) error {
			return task.Until(ctx, what, logs, 400*time.Millisecond, func(ctx context.Context) error { return look(ctx, task) })
		},
	}
}

// checkLateAPI leaves nothing to do: it passes or fails.
func checkLateAPI(ctx context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	if !task.Member().Serving(ctx) {
		return false, nil
	}
	return false, task.State().Observer.CheckLateAPI(ctx, task.Member().Machine, task.State().Record())
}

func controllersLeft(ctx context.Context, task *run.Task) (bool, error) {
	if !task.Leads() {
		return false, nil
	}
	admits, err := task.State().API.AdmitsPods(ctx)
	return !admits, err
}

func awaitControllers(ctx context.Context, task *run.Task) error {
	return task.Watch(ctx, "the controller manager", []string{"kube-controller-manager"}, func(ctx context.Context) error {
		return run.Poll(ctx, run.Briskly, func(ctx context.Context) bool {
			left, err := controllersLeft(ctx, task)
			return err == nil && !left
		})
	})
}

func registrationLeft(ctx context.Context, task *run.Task) (bool, error) {
	node, err := task.State().API.Node(ctx, task.Member().Name)
	return !kube.Registered(node), err
}

func awaitRegistration(ctx context.Context, task *run.Task) error {
	return awaitNode(ctx, task, "kubelet to register", kube.Registered)
}

func readinessLeft(ctx context.Context, task *run.Task) (bool, error) {
	node, err := task.State().API.Node(ctx, task.Member().Name)
	return !kube.Schedulable(node), err
}

// AwaitReady waits until the task's node can take pods.
func AwaitReady(ctx context.Context, task *run.Task) error {
	what := "the node to be Ready"
	if !task.State().HasPodNetwork() {
		what += ", which with network.cni: none takes an application that installs a pod network"
	}
	return awaitNode(ctx, task, what, kube.Schedulable)
}

func awaitNode(ctx context.Context, task *run.Task, what string, done func(*corev1.Node) bool) error {
	return task.Watch(ctx, what, []string{install.KubeletUnit, install.ContainerdUnit}, func(ctx context.Context) error {
		return task.State().API.AwaitNode(ctx, task.Member().Name, done)
	})
}

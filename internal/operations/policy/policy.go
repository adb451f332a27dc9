// Package policy keeps the enforcer of NetworkPolicy in a cluster. Package install has the nodes' rules for it.
package policy

import (
	"context"
	"fmt"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Install gives the cluster the enforcer or, if the base has none, a warning for whoever writes a policy.
func Install(ctx context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	switch {
	case !task.Leads():
	case state.IgnoresPolicy():
		task.Warn("no NetworkPolicy has any effect: " + state.LacksEnforcer().Error())
		return run.Steps{writing("have the API warn that NetworkPolicy has no effect", run.IfAPIAnswers, warningLeft)}, nil
	case state.EnforcesPolicy():
		if state.UsesDocker() {
			task.Warn("Docker does not announce new pods, so a NetworkPolicy applies to one only once kubelet has reported its address")
		}
		what, err := announcement(ctx, task)
		return run.Steps{writing(what, run.IfAPIAnswers, enforcerLeft)}, err
	}
	return nil, nil
}

// announcement names the policies that have had no effect so far.
func announcement(ctx context.Context, task *run.Task) (string, error) {
	const what = "enforce NetworkPolicy"
	if leader := task.Member(); !leader.Established() || leader.Facts.EnforcesPolicy || !task.APIAnswers(ctx) {
		return what, nil
	}
	names, err := task.State().API.NetworkPolicies(ctx)
	if len(names) == 0 {
		return what, err
	}
	return fmt.Sprintf("%s: the cluster's policies (%d, such as %s) take effect, and block what they do not allow", what, len(names), names[0]), nil
}

// Finishes reports whether Finish concerns the task's node.
func Finishes(task *run.Task) bool {
	return task.Leads() && task.State().HasPodNetwork() && task.State().Plan.Leader.Established()
}

// Finish changes or removes the enforcer, and removes the warning. A node whose rules ask an enforcer that cannot
// run has no pod traffic, so this waits for a run that has installed every node.
func Finish(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	if !Finishes(task) || state.IgnoresPolicy() {
		return nil, nil
	}
	if state.NetworkPolicy() == clusterfile.PolicyOff {
		steps = append(steps, removing("stop enforcing NetworkPolicy", func(task *run.Task) ([]*kube.Object, error) {
			return enforcer("", task.State().Kubeadm)
		}))
	} else {
		steps = append(steps, writing("update the enforcer of NetworkPolicy", onceAllAreInstalled, imageLeft))
	}
	return append(steps, removing("remove the API's warning about NetworkPolicy", func(*run.Task) ([]*kube.Object, error) {
		return kube.OwnObjects(warningManifest)
	})), nil
}

type (
	test = func(context.Context, *run.Task) (bool, error)
	// finder returns the objects that a step has yet to write or remove.
	finder func(context.Context, *run.Task) ([]*kube.Object, error)
)

func onceAllAreInstalled(needed test) test {
	return func(ctx context.Context, task *run.Task) (bool, error) {
		if len(bootstrap.Behind(task)) > 0 || !task.APIAnswers(ctx) {
			return false, nil
		}
		return needed(ctx, task)
	}
}

func step(what string, when func(test) test, find finder, change func(*kube.API, context.Context, *kube.Object) error) run.Step {
	return run.Step{
		What: what,
		Needed: when(func(ctx context.Context, task *run.Task) (bool, error) {
			objects, err := find(ctx, task)
			return len(objects) > 0, err
		}),
		Do: func(ctx context.Context, task *run.Task) error {
			objects, err := find(ctx, task)
			for _, object := range objects {
				if err == nil {
					err = change(task.State().API, ctx, object)
				}
			}
			return err
		},
	}
}

func writing(what string, when func(test) test, find finder) run.Step {
	return step(what, when, find, (*kube.API).Apply)
}

func removing(what string, all func(*run.Task) ([]*kube.Object, error)) run.Step {
	return step(what, onceAllAreInstalled, func(ctx context.Context, task *run.Task) ([]*kube.Object, error) {
		objects, err := all(task)
		if err != nil {
			return nil, err
		}
		found, err := stored(ctx, task.State().API, objects)
		return present(found), err
	}, (*kube.API).Delete)
}

func warningLeft(ctx context.Context, task *run.Task) ([]*kube.Object, error) {
	wanted, err := kube.OwnObjects(warningManifest)
	if err != nil {
		return nil, err
	}
	found, err := stored(ctx, task.State().API, wanted)
	return lacking(wanted, found), err
}

// enforcerLeft leaves the DaemonSet the image of an earlier base, since other nodes may still lack the new one.
func enforcerLeft(ctx context.Context, task *run.Task) ([]*kube.Object, error) {
	wanted, found, err := wantedEnforcer(ctx, task)
	if err != nil {
		return nil, err
	}
	if earlier := imageOf(found[len(found)-1]); task.Member().Facts.Images[earlier] != "" {
		wanted, err = enforcer(earlier, task.State().Kubeadm)
	}
	return lacking(wanted, found), err
}

// imageLeft returns the DaemonSet if it has another image than the base.
func imageLeft(ctx context.Context, task *run.Task) ([]*kube.Object, error) {
	wanted, found, err := wantedEnforcer(ctx, task)
	if last := len(wanted) - 1; err == nil && found[last] != nil && imageOf(found[last]) != imageOf(wanted[last]) {
		return wanted[last:], nil
	}
	return nil, err
}

func wantedEnforcer(ctx context.Context, task *run.Task) (wanted, found []*kube.Object, err error) {
	state := task.State()
	if wanted, err = enforcer(state.Base.Image(base.NetworkPolicies).Ref, state.Kubeadm); err == nil {
		found, err = stored(ctx, state.API, wanted)
	}
	return wanted, found, err
}

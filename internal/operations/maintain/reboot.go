package maintain

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/infradriver"
)

var (
	//go:embed reboot.sh
	rebootScript string
	//go:embed revive.sh
	reviveScript string
)

const (
	// bootMark is in memory, and so is gone once the node has started again.
	bootMark = "/run/slipway-restart-node"
	// bootPatience allows for a server's firmware.
	bootPatience = 20 * time.Minute
	// podPatience is for the pods that a turn has moved or restarted. A workload may have been scaled down meanwhile.
	podPatience = 5 * time.Minute
)

// Reboot restarts nodes one at a time.
type Reboot struct {
	Nodes
	// Stopper, which may be nil, shuts containers down.
	Stopper infradriver.Stopper
	// Unlock lets a master go without the run losing its lock.
	Unlock  func([]*infradriver.Machine)
	Confirm func(context.Context) error
	// Relock takes it again.
	Relock func(context.Context, []*infradriver.Machine) error
}

// Find observes the cluster, and asks the user.
func (r *Reboot) Find(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	snap, err := r.find(ctx, task, plan.RebootOrder)
	if err != nil {
		return nil, err
	} else if snap.Record.Rollout != nil {
		return nil, errors.New("a change has not reached every node: finish it with `slipway apply`")
	}
	var problems problem.List
	for _, member := range r.Chosen {
		if member.Disposable && r.Stopper == nil {
			problems.Addf(member.Label(), "the driver cannot stop machines")
		} else if member.Disposable {
			problems.Add(member.Label(), r.Stopper.CheckStop(ctx, member.Opened()))
		}
	}
	if count := len(snap.Record.Masters()); r.Chosen[0].Host.IsMaster() && (count == 1 || (count == 2 && snap.Record.Fixed.EtcdDataDir != "")) {
		task.Warn("with fewer than three masters, the API is away while one reboots")
	}
	steps.Add("", r.Confirm)
	return steps, problems.Err()
}

// Turns stop at the first node that does not come back.
func (r *Reboot) Turns(context.Context, *run.Task) (steps run.Steps, _ error) {
	for _, member := range r.Chosen {
		steps = append(steps, run.On(r.turn, member))
	}
	return steps, nil
}

func (r *Reboot) turn(_ context.Context, task *run.Task) (run.Steps, error) {
	var wanted map[types.UID]int
	var workloads map[types.UID]string
	steps := run.Steps{
		{What: "wait until the cluster can do without this node", Kind: plan.Wait, Do: awaitOthers},
		{What: "drain", Do: func(ctx context.Context, task *run.Task) (err error) {
			if wanted, workloads, err = task.State().API.ReadyPods(ctx, task.Member().Name); err != nil {
				return err
			}
			return drainForReboot(ctx, task)
		}},
	}
	if task.Member().Host.IsMaster() {
		steps = append(steps, run.Step{What: "take the control plane out of service", Do: leaveService})
	}
	return append(steps,
		run.Step{What: "reboot", Do: r.restart},
		run.Step{Do: func(ctx context.Context, task *run.Task) error {
			waits, err := verify.Resumed(ctx, task)
			if err != nil {
				return err
			}
			// A cordoned node does not count as usable.
			if err := task.Until(ctx, "the API", nil, time.Second, func(ctx context.Context) error { return task.State().API.Uncordon(ctx, task.Member().Name) }); err != nil {
				return err
			}
			return waits.Do(ctx, task)
		}},
		run.Step{What: "wait for the pods", Kind: plan.Wait, Do: func(ctx context.Context, task *run.Task) error { return awaitPods(ctx, task, wanted, workloads) }},
	), nil
}

// awaitOthers also has the run speak to another master than the task's, if there is one.
func awaitOthers(ctx context.Context, task *run.Task) error {
	state, member := task.State(), task.Member()
	for _, other := range state.Members() {
		if other != member && other.Serving(ctx) {
			state.API = other.Client
			break
		}
	}
	if !member.Host.IsMaster() {
		return nil
	}
	// The master before may still be catching up.
	patient, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	var err error
	_ = run.Poll(patient, time.Second, func(context.Context) bool {
		var members []etcd.Member
		if members, err = state.Observer.EtcdMembers(ctx); err == nil {
			err = plan.CheckAbsence(members, member.Name)
		}
		if others := state.Those(func(m *run.Member) bool { return m != member && m.Intent.TakesPart() && m.Host.IsMaster() }); err == nil && len(others) > 0 {
			if i := slices.IndexFunc(others, func(m *run.Member) bool { return m.Serving(ctx) }); i >= 0 {
				state.API = others[i].Client
			} else {
				err = errors.New("no other master's API server is ready: see `slipway status`")
			}
		}
		return err == nil
	})
	return cmp.Or(context.Cause(ctx), err)
}

func drainForReboot(ctx context.Context, task *run.Task) error {
	api, name := task.State().API, task.Member().Name
	nodes, err := api.Nodes(ctx)
	i := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == name })
	if err != nil || i < 0 || !kube.Ready(&nodes[i]) {
		return err
	} else if !kube.HasStandIn(&nodes[i], nodes) {
		task.Warn("no other node can take the pods of " + name + ", so they are away while it reboots")
	}
	if err = evict(ctx, task, task.Member()); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = api.Uncordon(ctx, name) // the next apply lifts it otherwise
	}
	return err
}

// leaveService lets the master's requests end, and hands its duties over, where a shutdown would cut them off.
func leaveService(ctx context.Context, task *run.Task) error {
	units := []string{install.KubeletUnit}
	if task.State().Record().FloatingIP.IsValid() {
		units = []string{install.KeepalivedUnit, install.KubeletUnit}
	}
	if err := task.Node().Run(ctx, infradriver.Script("revive", reviveScript, units...)); err != nil {
		return err
	}
	for _, unit := range units {
		if err := task.Systemctl(ctx, "stop", unit); err != nil {
			return err
		}
	}
	return controlplane.StopPods(ctx, task.Node(), controlplane.StopOrder()...)
}

func (r *Reboot) restart(ctx context.Context, task *run.Task) error {
	member := task.Member()
	machines := run.Opened([]*run.Member{member})
	r.Unlock(machines)
	if member.Disposable {
		if err := r.Stopper.Stop(ctx, member.Opened()); err != nil {
			return err
		}
		return task.State().Driver.Create(ctx, machines, infradriver.Setup{Progress: task})
	}
	if err := task.Node().WriteFiles(ctx, infradriver.NewFile(bootMark, 0o600, nil)); err != nil {
		return err
	}
	if err := task.Node().Run(ctx, infradriver.Script("reboot", rebootScript)); err != nil {
		return err
	}
	task.Await("wait for the host")
	patient, cancel := context.WithTimeoutCause(ctx, bootPatience, fmt.Errorf("the host is not back after %s, and stays cordoned: bring it back, and run `slipway node resume %s`", bootPatience, member.Name))
	defer cancel()
	err := run.Poll(patient, time.Second, func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		return member.Conn().Run(ctx, infradriver.Command{Argv: []string{"test", "!", "-e", bootMark}}) == nil
	})
	if err != nil {
		return err
	}
	return r.Relock(ctx, machines)
}

// awaitPods keeps the next turn from taking the last replica of a workload that has no disruption budget.
func awaitPods(ctx context.Context, task *run.Task, wanted map[types.UID]int, workloads map[types.UID]string) error {
	patient, cancel := context.WithTimeout(ctx, podPatience)
	defer cancel()
	var lacking []string
	err := run.Poll(patient, time.Second, func(ctx context.Context) bool {
		ready, _, err := task.State().API.ReadyPods(ctx, "")
		if err != nil {
			return false
		}
		lacking = nil
		for uid, name := range workloads {
			if ready[uid] < wanted[uid] {
				lacking = append(lacking, name)
			}
		}
		return len(lacking) == 0
	})
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	slices.Sort(lacking)
	return fmt.Errorf("after %s, these have fewer ready pods than before the reboot: %s\nlook at them, and run this again for the nodes that are left", podPatience, strings.Join(lacking, ", "))
}

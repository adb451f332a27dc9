package certificates

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

// readAtStart are the pods whose credentials are inside a kubeconfig. etcd and the API server read
// their files again by themselves.
func readAtStart() []staticpod.Pod {
	return []staticpod.Pod{staticpod.ControllerManager, staticpod.Scheduler}
}

// Revive renews a master that is in trouble, and waits for nothing.
func (r *Renewal) Revive(_ context.Context, task *run.Task) (run.Steps, error) {
	node := r.nodes[task.Member()]
	work := r.issuing(task)
	if !node.down {
		return work, nil
	}
	// kubelet goes last, since its restart ends the back-off of pods that have kept failing.
	work.Add("restart the control plane", func(ctx context.Context) error {
		const grace = 2 * time.Second // they serve nobody
		for _, pod := range node.PodsPending {
			if err := pod.Stop(ctx, task.Node(), grace); err != nil {
				return err
			}
		}
		node.PodsPending = nil
		return node.RestartKubelet(ctx, task.Node())
	})
	return work, nil
}

// Master renews one master at a time. One that was down comes back before its turn, so that if it
// never does, the others are still renewed.
func (r *Renewal) Master(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	renewing := r.renewMaster(task)
	for _, step := range renewing {
		steps.Note(step.Kind, step.What)
	}
	if r.nodes[task.Member()].down {
		steps = append(steps, run.Step{What: "wait for the API server", Kind: plan.Wait, Do: verify.AwaitPods})
	}
	steps.Add("", func(ctx context.Context) error {
		if !r.turn.TryLock() {
			task.Await("wait for another master")
			r.turn.Lock()
		}
		defer r.turn.Unlock()
		if r.halted != nil {
			return r.halted
		}
		if err := renewing.Do(ctx, task); err != nil {
			r.halted = fmt.Errorf("%s was not renewed in full: %w", task.Member().Label(), err)
		}
		return r.halted
	})
	return steps, nil
}

func (r *Renewal) renewMaster(task *run.Task) run.Steps {
	member, node := task.Member(), r.nodes[task.Member()]
	work := r.issuing(task)
	// Only a running kubelet starts a stopped pod again.
	if node.KubeletPending || node.KubeletStopped || node.KubeletOverdue(time.Now()) || len(r.renewServing(task)) > 0 {
		work.Add("restart kubelet", func(ctx context.Context) error { return node.RestartKubelet(ctx, task.Node()) })
	}
	work.Add("have the API server use its new certificate", func(ctx context.Context) error {
		if !slices.Contains(node.PodsPending, staticpod.APIServer) && comesToPresent(ctx, member, node.PKI) {
			return nil
		}
		task.Step("restart " + string(staticpod.APIServer))
		return staticpod.APIServer.Restart(ctx, task.Node())
	})
	for _, pod := range readAtStart() {
		if !node.issued || slices.Contains(node.PodsPending, pod) {
			work.Add("restart "+string(pod), func(ctx context.Context) error { return pod.Stop(ctx, task.Node(), staticpod.Grace) })
		}
	}
	if recorded, _ := task.State().Record().Node(member.Name); node.Registry != nil && len(recorded.Addresses) > 0 {
		address := netip.AddrPortFrom(recorded.Addresses[0].Addr(), r.applied.Spec.ClusterRegistry.Port)
		work.Add("renew the registry's certificate", func(ctx context.Context) error {
			return registry.Renew(ctx, task.Node(), r.authority, node.Registry, address)
		})
	}
	work.Add("wait for the control plane", func(ctx context.Context) error {
		if err := verify.AwaitPods(ctx, task); err != nil {
			return err
		}
		return awaitPodsReady(ctx, task, readAtStart())
	})
	return work
}

// issuing lists what this run has yet to write to a master.
func (r *Renewal) issuing(task *run.Task) (work run.Steps) {
	member, node := task.Member(), r.nodes[task.Member()]
	if !node.issued {
		work.Add("renew certificates", func(ctx context.Context) error { return r.issue(ctx, task) })
	}
	if node.KubeletOverdue(time.Now()) {
		work.Add("renew kubelet's certificate", func(ctx context.Context) error {
			return node.RenewKubelet(ctx, task.Node(), r.authority, member.Name)
		})
	}
	return append(work, r.renewServing(task)...)
}

func (r *Renewal) issue(ctx context.Context, task *run.Task) error {
	member, node := task.Member(), r.nodes[task.Member()]
	renewed, passed, err := r.authority.RenewMaster(node.PKI, r.apiNames)
	if err != nil {
		return err
	}
	for _, reason := range passed {
		task.Warn(reason + ": `slipway apply` makes a new one")
	}
	// An API server that expiry has brought down would be slow to try etcd again.
	if (node.down && node.expired) || slices.Contains(node.PodsPending, staticpod.APIServer) {
		node.PodsPending = nodecerts.Pods()
	} else {
		node.PodsPending = readAtStart()
	}
	var files []infradriver.File
	for _, pod := range node.PodsPending {
		files = append(files, pod.Mark())
	}
	// Backwards, so that each key is there when its certificate appears.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(renewed))) {
		files = append(files, infradriver.NewFile(path.Join(pki.Dir, name), pki.Mode(name), renewed[name]))
	}
	if admin := renewed["admin.conf"]; admin != nil && node.RootKubeconfig != nil {
		files = append(files, infradriver.NewFile(install.RootKubeconfig, 0o600, admin))
	}
	if err := task.Node().WriteFiles(ctx, files...); err != nil {
		return err
	}
	maps.Copy(node.PKI, renewed)
	member.NoteFiles(renewed)
	node.issued = true
	return nil
}

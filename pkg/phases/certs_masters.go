package phases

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
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// readAtStart are the pods whose credentials are inside a kubeconfig. etcd and the API server read
// their files again by themselves.
func readAtStart() []staticpod.Pod {
	return []staticpod.Pod{staticpod.ControllerManager, staticpod.Scheduler}
}

func (r *renewal) revive(_ context.Context, task *run.Task) (chores, error) {
	node := r.nodes[task.Member()]
	work := r.issuing(task)
	if !node.down {
		return work, nil
	}
	// kubelet goes last, since its restart ends the back-off of pods that have kept failing.
	work.add("restart the control plane", func(ctx context.Context) error {
		const grace = 2 * time.Second // they serve nobody
		for _, pod := range node.PodsOwed {
			if err := pod.Stop(ctx, task.Node(), grace); err != nil {
				return err
			}
		}
		node.PodsOwed = nil
		return node.RestartKubelet(ctx, task.Node())
	})
	return work, nil
}

// inTurn makes a phase take one master at a time. One that was down comes back before its turn, so
// that if it never does, the others are still renewed.
func (r *renewal) inTurn(phase Phase) Phase {
	do := phase.Do
	phase.Do = func(ctx context.Context, public *Task) error {
		task := public.inner()
		if r.nodes[task.Member()].down {
			task.Await("wait for the API server")
			if err := awaitControlPlane(ctx, task); err != nil {
				return err
			}
		}
		if !r.turn.TryLock() {
			task.Await("wait for another master")
			r.turn.Lock()
		}
		defer r.turn.Unlock()
		if r.halted != nil {
			return r.halted
		}
		if err := do(ctx, public); err != nil {
			r.halted = fmt.Errorf("%s was not renewed in full: %w", task.Member().Label(), err)
		}
		return r.halted
	}
	return phase
}

func (r *renewal) renewMaster(_ context.Context, task *run.Task) (chores, error) {
	member, node := task.Member(), r.nodes[task.Member()]
	work := r.issuing(task)
	// Only a running kubelet starts a stopped pod again.
	if node.KubeletOwed || node.KubeletStopped || node.KubeletOverdue(time.Now()) {
		work.add("restart kubelet", func(ctx context.Context) error { return node.RestartKubelet(ctx, task.Node()) })
	}
	work.add("have the API server use its new certificate", func(ctx context.Context) error {
		if !slices.Contains(node.PodsOwed, staticpod.APIServer) && comesToPresent(ctx, member, node.PKI) {
			return nil
		}
		task.Step("restart " + string(staticpod.APIServer))
		return staticpod.APIServer.Restart(ctx, task.Node())
	})
	for _, pod := range readAtStart() {
		if !node.issued || slices.Contains(node.PodsOwed, pod) {
			work.add("restart "+string(pod), func(ctx context.Context) error { return pod.Stop(ctx, task.Node(), staticpod.Grace) })
		}
	}
	if recorded, _ := task.Cluster().Record.Node(member.Name()); node.Registry != nil && len(recorded.Addresses) > 0 {
		address := netip.AddrPortFrom(recorded.Addresses[0].Addr(), r.applied.Spec.ClusterRegistry.Port)
		work.add("renew the registry's certificate", func(ctx context.Context) error {
			return registry.Renew(ctx, task.Node(), r.authority, node.Registry, address)
		})
	}
	work.add("wait for the control plane", func(ctx context.Context) error {
		if err := awaitControlPlane(ctx, task); err != nil {
			return err
		}
		return awaitPodsReady(ctx, task, readAtStart())
	})
	return work, nil
}

// issuing lists what this run has yet to write to a master.
func (r *renewal) issuing(task *run.Task) (work chores) {
	member, node := task.Member(), r.nodes[task.Member()]
	if !node.issued {
		work.add("renew certificates", func(ctx context.Context) error { return r.issue(ctx, task) })
	}
	if node.KubeletOverdue(time.Now()) {
		work.add("renew kubelet's certificate", func(ctx context.Context) error {
			return node.RenewKubelet(ctx, task.Node(), r.authority, member.Name())
		})
	}
	return work
}

func (r *renewal) issue(ctx context.Context, task *run.Task) error {
	member, node := task.Member(), r.nodes[task.Member()]
	renewed, passed, err := r.authority.RenewMaster(node.PKI, r.apiNames)
	if err != nil {
		return err
	}
	for _, reason := range passed {
		task.Warn(reason + ": `slipway apply` makes a new one")
	}
	// An API server that expiry has brought down would be slow to try etcd again.
	if (node.down && node.expired) || slices.Contains(node.PodsOwed, staticpod.APIServer) {
		node.PodsOwed = nodecerts.Pods()
	} else {
		node.PodsOwed = readAtStart()
	}
	var files []infradriver.File
	for _, pod := range node.PodsOwed {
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
	for name, content := range renewed {
		node.PKI[name], member.Facts.Contents[path.Join(pki.Dir, name)] = content, content
	}
	node.issued = true
	return nil
}

package phases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

const rejoinName = "RejoinEtcd"

// RejoinEtcd gives each master that has lost its data a new etcd member, which gets the data from
// the others. The master keeps its Node, its pods and its volumes.
func (builtin) RejoinEtcd() Phase {
	return withChores(
		Phase{Name: rejoinName, Nodes: func(t *Task) bool { return leads(t) && len(rejoining(t.inner().Cluster())) > 0 }},
		func(_ context.Context, task *run.Task) (work chores, _ error) {
			// etcd admits no member while it counts on one that is down, so all of those go first.
			lost := rejoining(task.Cluster())
			for _, master := range lost {
				work.add("take the old member of "+master.Name()+" out of etcd", func(ctx context.Context) error { return retireMember(ctx, task, master) })
			}
			work = append(work, earlyEvictions(task)...)
			for _, master := range lost {
				work.add("join "+master.Name()+" to etcd again", func(ctx context.Context) error {
					if err := rejoin(ctx, task.For(master)); err != nil {
						return fmt.Errorf("join %s to etcd again: %w", master.Label(), err)
					}
					return nil
				})
			}
			return work, nil
		})
}

// rejoining leaves out a master that has lost kubelet's state too, which must be removed and added.
func rejoining(state *run.Cluster) []*run.Member {
	return slices.DeleteFunc(slices.Clone(state.Members), func(m *run.Member) bool { return m.Loss == "" || m.Err != nil || !m.Started() })
}

func systemctl(verb, unit string) infradriver.Command {
	return infradriver.Command{Argv: []string{"systemctl", verb, unit}}
}

// retireMember stops the master's etcd only once that has left, since the majority may need its vote.
func retireMember(ctx context.Context, task *run.Task, master *run.Member) error {
	node := task.Logged(master.Node, master.Label()+": ")
	master.Alter()
	if err := node.WriteFiles(ctx, infradriver.NewFile(etcd.RejoinMark, 0o600, nil)); err != nil {
		return err
	}
	for _, cmd := range []infradriver.Command{systemctl("stop", install.KubeletUnit), systemctl("start", install.ContainerdUnit)} {
		if err := node.Run(ctx, cmd); err != nil {
			return err
		}
	}
	// What these have cached may be of the wrong data.
	for _, pod := range []staticpod.Pod{staticpod.Scheduler, staticpod.ControllerManager, staticpod.APIServer} {
		if err := pod.Stop(ctx, node, graceOutOfService(pod)); err != nil {
			return err
		}
	}
	if err := leaveEtcd(ctx, task, master); err != nil {
		return err
	}
	return staticpod.Etcd.Stop(ctx, node, graceOutOfService(staticpod.APIServer))
}

// rejoin sets the old data aside only after a majority has admitted the new member.
func rejoin(ctx context.Context, task *run.Task) error {
	state, master := task.Cluster(), task.Member()
	manifest, err := etcdManifest(ctx, task)
	if err != nil {
		return err
	}
	client, err := state.Etcd(state.Leader)
	if err != nil {
		return err
	}
	defer client.Close()
	learner, members, err := client.AddLearner(ctx, master.Name(), master.Addrs()[0])
	if err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, infradriver.NewFile(staticpod.Etcd.Manifest(), 0o600, revision.WithMembership(manifest, members))); err != nil {
		return err
	}
	aside, err := etcd.SetAside(ctx, task.Node(), state.Kubeadm.EtcdDataDir(), time.Now())
	if err != nil {
		return err
	} else if aside != "" {
		task.Warn("what " + master.Label() + " had of etcd's data is kept in " + aside + ": delete that once the cluster is healthy")
	}
	if err := task.Node().Run(ctx, systemctl("start", install.KubeletUnit)); err != nil {
		return err
	}
	if err := awaitAnswer(ctx, task, "etcd to catch up", func(ctx context.Context) error { return client.Promote(ctx, learner) }); err != nil {
		return err
	}
	if err := task.Node().Run(ctx, infradriver.Command{Argv: []string{"rm", "-f", etcd.RejoinMark}}); err != nil {
		return err
	}
	// A later phase brings back an API server that has lost its manifest.
	if master.Loss = ""; !master.Has(staticpod.APIServer.Manifest()) {
		return nil
	}
	return awaitAPI().do(ctx, task)
}

// etcdManifest prefers the one that the master has, since the run may be about to change its version.
func etcdManifest(ctx context.Context, task *run.Task) ([]byte, error) {
	paths := []string{staticpod.Etcd.Manifest(), revision.Withdrawn(staticpod.Etcd)}
	known, err := facts.Gather(ctx, task.Node(), facts.Questions{Contents: paths})
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if manifest := known.Contents[path]; len(manifest) > 0 {
			return manifest, nil
		}
	}
	config, err := task.Cluster().Kubeadm.InitFile(kubeadmNode(task))
	if err != nil {
		return nil, err
	}
	rendered, err := renderFiles(ctx, task, config, "etcd")
	if err != nil {
		return nil, err
	}
	return rendered.Pod(staticpod.Etcd).Next, nil
}

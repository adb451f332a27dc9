package upgrade

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestTheSettingsThatANodeRunsAreFoundAgain(t *testing.T) {
	w := fake.New(t)
	settings := func(value string) string {
		args := "nodeRegistration: {kubeletExtraArgs: [{name: v, value: '" + value + "'}]}"
		return fake.Kubeadm("ClusterConfiguration", "scheduler: {extraArgs: [{name: v, value: '"+value+"'}]}") +
			fake.Kubeadm("InitConfiguration", args) + fake.Kubeadm("JoinConfiguration", args) +
			"---\n{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 6" + value + ", memoryThrottlingFactor: 0.5}\n"
	}
	for name, documents := range map[string]string{"the defaults": "", "the user's": settings("1")} {
		was, state := w.Desired(fake.TwoNodes, documents), w.Bare(fake.TwoNodes, settings("2")).Run()
		nodeOf := func(m *run.Member) kubeadm.Node { return controlplane.KubeadmNode(state.Task(m)) }
		for _, member := range state.Nodes {
			member.Upgrade = &plan.Upgrade{From: was.Revision(member.Host.IsMaster())}
			if runningSettings(state.State, member) != nil {
				t.Errorf("%s: %s has settings with no trace of them", name, member.Label())
			}
		}
		master, worker := state.Nodes[0], state.Nodes[1]
		var err error
		master.Facts.Contents[snapshot.KubeadmFile], err = was.Kubeadm.InitFile(nodeOf(master))
		fake.Must(t, err)
		worker.Facts.Contents[snapshot.KubeadmFile], err = was.Kubeadm.JoinFile(nodeOf(worker), kubeadm.Join{DiscoveryFile: "/run/discovery.conf"})
		fake.Must(t, err)
		for member, render := range map[*run.Member]func(*kubeadm.Config, kubeadm.Node) ([]byte, error){
			master: (*kubeadm.Config).InitFile, worker: (*kubeadm.Config).WorkerFile,
		} {
			found := runningSettings(state.State, member)
			if found == nil {
				t.Fatalf("%s: those of %s are not found", name, member.Label())
			}
			got, err := render(found, nodeOf(member))
			fake.Must(t, err)
			if want, _ := render(was.Kubeadm, nodeOf(member)); !bytes.Equal(got, want) {
				t.Errorf("%s: %s gets\n%s\nwant\n%s", name, member.Label(), got, want)
			}
		}
	}
}

func TestMastersGoOneByOneBeforeTheWorkersBatches(t *testing.T) {
	c := fake.New(t).Running("hosts: [{roles: [master], container: {count: 2}}, {roles: [node], container: {count: 3}}]", "")
	for _, node := range c.Nodes {
		c.Runs(node, func(runs *revision.Revision) { runs.Settings = "other" })
	}
	c.Request.Batch, c.Nodes[1].Serves = 2, false
	steps, err := Steps(t.Context(), c.Run().Task(nil))
	var got [][]string
	for i, step := range steps {
		got = append(got, nil)
		for _, member := range step.Nodes {
			got[i] = append(got[i], strings.TrimPrefix(member.Name, "demo-"))
		}
	}
	// The leader prepares, and concludes in three steps. All kubelets get their certificates first. The master that is down goes first.
	if want := "[[master-1] [master-1 master-2 node-1 node-2 node-3] [master-2] [master-1] [node-1 node-2] [node-3] [master-1] [master-1] [master-1]]"; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v", got, err)
	}
}

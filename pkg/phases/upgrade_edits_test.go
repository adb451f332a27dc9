package phases

import (
	"bytes"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/run"
)

func TestTheSettingsThatANodeRunsAreFoundAgain(t *testing.T) {
	w := newWorkshop(t)
	settings := func(value string) string {
		args := "nodeRegistration: {kubeletExtraArgs: [{name: v, value: '" + value + "'}]}"
		return kubeadmDocument("ClusterConfiguration", "scheduler: {extraArgs: [{name: v, value: '"+value+"'}]}") +
			kubeadmDocument("InitConfiguration", args) + kubeadmDocument("JoinConfiguration", args) +
			"---\n{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 6" + value + ", memoryThrottlingFactor: 0.5}\n"
	}
	for name, documents := range map[string]string{"the defaults": "", "the user's": settings("1")} {
		was, state := w.cluster(twoNodes, documents), w.cluster(twoNodes, settings("2"))
		nodeOf := func(m *run.Member) kubeadm.Node { return kubeadmNode(run.NewTask(state, m, silent{}, false)) }
		for _, member := range state.Members {
			member.Roll = &run.Roll{From: wantedRevision(was, member, w.base)}
			if runningSettings(state, member) != nil {
				t.Errorf("%s: %s has settings with no trace of them", name, member.Label())
			}
		}
		master, worker := state.Members[0], state.Members[1]
		var err error
		master.Facts.Contents[kubeadmFile], err = was.Kubeadm.InitFile(nodeOf(master))
		must(t, err)
		worker.Facts.Contents[kubeadmFile], err = was.Kubeadm.JoinFile(nodeOf(worker), kubeadm.Join{DiscoveryFile: discoveryFile})
		must(t, err)
		for member, render := range map[*run.Member]func(*kubeadm.Config, kubeadm.Node) ([]byte, error){
			master: (*kubeadm.Config).InitFile, worker: (*kubeadm.Config).WorkerFile,
		} {
			found := runningSettings(state, member)
			if found == nil {
				t.Fatalf("%s: those of %s are not found", name, member.Label())
			}
			got, err := render(found, nodeOf(member))
			must(t, err)
			if want, _ := render(was.Kubeadm, nodeOf(member)); !bytes.Equal(got, want) {
				t.Errorf("%s: %s gets\n%s\nwant\n%s", name, member.Label(), got, want)
			}
		}
	}
}

package controlplane

import (
	"context"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
)

// replaceLeftoverPods replaces the static pods that an earlier attempt made from other settings,
// and may leave kubelet stopped. It must come before kubelet's start: until that has reached an API
// server it ends no pod that it has read, and so would never start the corrected one.
func replaceLeftoverPods(ctx context.Context, task *run.Task) error {
	state, member := task.State(), task.Member()
	if !member.Started() || member.Serving(ctx) {
		return nil
	}
	config, err := state.Kubeadm.InitFile(KubeadmNode(task))
	if err != nil {
		return err
	}
	rendered, err := RenderFiles(ctx, task, config, "etcd", "control-plane")
	if err != nil {
		return err
	}
	changes, ending := leftoverPods(rendered.Pod, member.Established(), member == state.Leader)
	if len(changes) == 0 {
		return nil
	}
	if err := task.Systemctl(ctx, "stop", install.KubeletUnit); err != nil {
		return err
	}
	// The manifests go last, since they tell a later run that this is still to do.
	if err := StopPods(ctx, task.Node(), ending...); err != nil {
		return err
	}
	return task.Node().WriteFiles(ctx, revision.Forward(changes...)...)
}

// leftoverPods returns the manifests to replace and the pods to end. It ends no etcd that may be
// part of another master's quorum.
func leftoverPods(manifest func(staticpod.Pod) revision.Change, established, founder bool) (changes []revision.Change, ending []staticpod.Pod) {
	for _, pod := range StopOrder() {
		change := manifest(pod)
		if change.Now == nil || !change.Differs() || (pod == staticpod.Etcd && established) {
			continue
		}
		changes = append(changes, change)
		if pod != staticpod.Etcd || founder {
			ending = append(ending, pod)
		}
	}
	return changes, ending
}

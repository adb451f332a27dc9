package upgrade

import (
	"context"
	"fmt"
	"sync"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// renderTurn returns the files that a turn would give the task's node from these settings.
func renderTurn(ctx context.Context, task *run.Task, settings *kubeadm.Config) (*revision.Rendering, error) {
	render, phases := settings.WorkerFile, []string{"kubelet-start"}
	if task.Member().Host.IsMaster() {
		render, phases = settings.InitFile, append(phases, "etcd", "control-plane")
	}
	config, err := render(controlplane.KubeadmNode(task))
	if err != nil {
		return nil, err
	}
	return controlplane.RenderFiles(ctx, task, config, phases...)
}

// writtenFiles returns what Slipway has written to a node that has a turn, as far as that can be told.
// A node has digests from its first turn on. Until then, its kubeadm renders its files again.
func writtenFiles(ctx context.Context, task *run.Task) revision.Digests {
	member, found := task.Member(), run.Shared[written](task)
	if digests := revision.ReadDigests(member.Facts); digests != nil {
		return digests
	} else if digests, rendered := found.Load(member); rendered {
		return digests.(revision.Digests)
	}
	digests := revision.Digests{}
	// A change that has begun may have replaced kubeadm.
	if settings := runningSettings(task.State(), member); settings != nil && member.Upgrade.From.Towards == "" {
		if files, err := renderTurn(ctx, task, settings); err == nil {
			digests = files.Baseline()
		}
	}
	found.Store(member, digests)
	return digests
}

// written has the digests that have been rendered, by member.
type written struct{ sync.Map }

// runningSettings finds the settings that a node's revision names, or nil. The master that led the
// last change has them in its file for kubeadm, and a worker's own has the flags that it joined with.
func runningSettings(state *run.State, member *run.Member) *kubeadm.Config {
	candidates := []*kubeadm.Config{state.Kubeadm}
	for _, master := range state.Nodes {
		if master.Host.IsMaster() && master.Facts != nil {
			candidates = append(candidates, state.Kubeadm.Former(master.Facts.Contents[snapshot.KubeadmFile]))
		}
	}
	runs := member.Upgrade.From
	for _, candidate := range candidates {
		if candidate == nil || candidate.Cluster.KubernetesVersion != runs.Kubernetes {
			continue
		}
		for _, settings := range []*kubeadm.Config{candidate, candidate.Former(member.Facts.Contents[snapshot.KubeadmFile])} {
			if settings != nil && settings.NodeDigest(member.Host.IsMaster()) == runs.Settings {
				return settings
			}
		}
	}
	return nil
}

func editsIn(files *revision.Rendering, task *run.Task, written revision.Digests) []revision.Edit {
	var pods []string
	if task.Member().Host.IsMaster() {
		pods = task.State().Manifests()
	}
	return files.Edits(written, pods, turnHasBegun(task.Member()))
}

// plannedEdits lists the files, edited by hand, that the node's turn will replace.
func plannedEdits(ctx context.Context, task *run.Task) ([]string, error) {
	upgrade := task.Member().Upgrade
	if upgrade.OnlyProtects {
		return nil, nil
	}
	files, err := revision.Current(ctx, task.Node())
	if err != nil {
		return nil, err
	}
	written := writtenFiles(ctx, task)
	edits := editsIn(files, task, written)
	// The Clusterfile may say the same as the edit by now. An upgrade's kubeadm is not there to ask yet.
	if len(edits) > 0 && !upgrade.ChangesPrograms() {
		if files, err := renderTurn(ctx, task, task.State().Kubeadm); err == nil {
			edits = editsIn(files, task, written)
		}
	}
	return describeEdits(edits), nil
}

// editedConfigMaps returns those of kubeadm's, edited by hand, that the cluster's change replaces.
func editedConfigMaps(ctx context.Context, task *run.Task) (edits []revision.Edit, _ error) {
	names := []string{"kubeadm-config", "kubelet-config"}
	if rewrites, err := rewritesProxy(ctx, task); err != nil {
		return nil, err
	} else if rewrites {
		names = append(names, "kube-proxy")
	}
	for _, name := range names {
		content, err := task.State().API.EditedConfigMap(ctx, name)
		if err != nil {
			return nil, err
		} else if content != nil {
			edits = append(edits, revision.Edit{Name: "the ConfigMap kube-system/" + name, Content: content, Certain: true})
		}
	}
	return edits, nil
}

func describeEdits(edits []revision.Edit) (left []string) {
	for _, edit := range edits {
		left = append(left, fmt.Sprintf("replace %s (%s; the old one is kept as %s)", edit.Name, howEdited(edit), edit.Kept()))
	}
	return left
}

func howEdited(edit revision.Edit) string {
	if edit.Certain {
		return "edited by hand"
	}
	return "perhaps edited by hand"
}

// keepEdits puts copies on the task's node. It must come before any original is withdrawn or replaced.
func keepEdits(ctx context.Context, task *run.Task, edits []revision.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	var copies []infradriver.File
	for _, edit := range edits {
		copies = append(copies, edit.File())
	}
	if err := task.Node().WriteFiles(ctx, copies...); err != nil {
		return err
	}
	for _, edit := range edits {
		task.Warn(fmt.Sprintf("replacing %s (%s). %s keeps the old one as %s: move what you need of it into the Clusterfile",
			edit.Name, howEdited(edit), task.Member().Label(), edit.Kept()))
	}
	return nil
}

package controlplane

import (
	"context"

	"github.com/slipway/slipway/internal/run"
)

func writeNodeStep() run.Step {
	return run.Step{What: "write the Node", Do: WriteNode, Needed: run.IfAPIAnswers(func(ctx context.Context, task *run.Task) (bool, error) {
		state, member := task.State(), task.Member()
		node, err := state.API.Node(ctx, member.Name)
		return !state.Object(&member.Node, state.Record()).Matches(node), err
	})}
}

// WriteNode makes the Node ahead of its kubelet, so that it never exists without its pod CIDR, labels and taints.
func WriteNode(ctx context.Context, task *run.Task) error {
	state := task.State()
	return state.API.EnsureNode(ctx, state.Object(&task.Member().Node, state.Record()))
}

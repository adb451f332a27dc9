package remove

import (
	"context"
	"time"

	"github.com/slipway/slipway/internal/run"
)

// cordon keeps the pods of the first node that goes off the later ones, where they could gain a volume
// that nobody has agreed to lose. It returns those that were not cordoned before.
func cordon(ctx context.Context, task *run.Task, later []*run.Member) (cordoned []*run.Member, _ error) {
	for _, member := range later {
		if changed, err := task.State().API.Cordon(ctx, member.Name, true); err != nil {
			return cordoned, err
		} else if changed {
			cordoned = append(cordoned, member)
		}
	}
	return cordoned, nil
}

// uncordon gives the nodes whose turn has not come their work back, after a failure.
func uncordon(ctx context.Context, task *run.Task, waiting []*run.Member) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	for _, member := range waiting {
		if _, err := task.State().API.Cordon(ctx, member.Name, false); err != nil {
			task.Warn(member.Name + " stays cordoned until this is run again, or `kubectl uncordon " + member.Name + "`")
		}
	}
}

package remove

import (
	"context"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/node/diagnose"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// RollBack removes the containers of a first create that has failed, after putting their logs into the run's own.
// Its own failure is only a warning, since the run has one to report.
func RollBack(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	const savedLines = 2000
	made := task.State().Those(func(m *run.Member) bool { return m.Disposable && m.Opened().State != infradriver.Absent })
	if len(made) > 0 {
		steps.Add("saving the nodes' logs and removing them; --keep-on-failure keeps them", func(ctx context.Context) error {
			var saving sync.WaitGroup
			for _, member := range slices.DeleteFunc(slices.Clone(made), func(m *run.Member) bool { return m.Conn() == nil }) {
				saving.Go(func() {
					task.Log(member.Label() + ":\n" + diagnose.Logs(ctx, member.Conn(), savedLines, diagnose.Everything))
				})
			}
			saving.Wait()
			return nil
		})
	}
	steps.Add("", func(ctx context.Context) error {
		if err := guard.RollBack(ctx, task, made); err != nil {
			task.Warn(err.Error() + "\nrun `slipway reset` to remove what is left")
		}
		return nil
	})
	return steps, nil
}

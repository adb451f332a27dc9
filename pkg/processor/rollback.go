package processor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/slipway/slipway/internal/cluster/lock"
	"github.com/slipway/slipway/internal/node/diagnose"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// leavesNothingToKeep reports whether a failure calls for rollBack.
func (s *session) leavesNothingToKeep(failure error) bool {
	// A run that has locked the new master first is at work on these containers.
	_, theirs := errors.AsType[*lock.HeldError](failure)
	return s.cluster.Fresh.Load() && !s.cluster.Initialised.Load() && !s.opts.KeepOnFailure && !theirs
}

// rollBack removes the containers of a first create that failed, after putting their logs into
// the run's own.
func (s *session) rollBack(ctx context.Context) {
	const phase, savedLines = "Rollback", 2000
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Minute)
	defer cancel()
	made := slices.DeleteFunc(slices.Clone(s.cluster.Members), func(m *run.Member) bool {
		return !m.Disposable || m.State == infradriver.Absent
	})
	report := reporter{emitter: s.events, phase: phase}
	if len(made) > 0 {
		report.say(EventStarted, "")
		report.Step("saving the nodes' logs and removing them; --keep-on-failure keeps them")
	}
	var saving sync.WaitGroup
	for _, member := range made {
		if member.Node != nil {
			saving.Go(func() {
				reporter{s.events, phase, member.Label()}.Log(diagnose.Logs(ctx, member.Node, savedLines, diagnose.Everything))
			})
		}
	}
	saving.Wait()
	if err := s.cluster.Driver.Remove(ctx, run.Machines(made)); err != nil {
		report.Warn(errors.Join(err, errors.New("run `slipway reset` to remove what is left")).Error())
	} else if len(made) > 0 {
		report.say(EventDone, "")
	}
}

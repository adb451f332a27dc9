package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/lock"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// afterFailure notes the hosts that the run has changed, and removes a cluster that has never worked. It reports whether it has.
func (s *session) afterFailure(ctx context.Context, failure error) (removed bool) {
	state := s.state
	if state.Changed.Load() {
		s.noteHosts()
	}
	// A run that has locked the new master first is at work on these containers.
	if _, theirs := errors.AsType[*lock.HeldError](failure); state.Fresh.Load() && !state.Initialised.Load() && !s.opts.KeepOnFailure && !theirs {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Minute)
		defer cancel()
		_ = s.run(ctx, rollbackPhases()) // it only warns
		return true
	}
	return false
}

// conclude ends a run whose phases have all gone well.
func (s *session) conclude(ctx context.Context) (_ *Result, err error) {
	state := s.state
	whole := len(state.Plan.Postponed()) == 0
	s.noteBase()
	if err := s.home.NoteRevocations(state.Record().UID, state.Record().Revocations); err != nil {
		s.warn("who has been revoked could not be noted: " + err.Error())
	}
	if s.noteHosts(); state.Request.Command != nil && whole {
		if err := s.task().UpdateRecord(ctx, func(record *records.Record) { record.Request = nil }); err != nil {
			return nil, &Error{Code: CodeFailed, Err: err}
		}
	}
	result := s.describe(state.Now(ctx))
	if result.Kubeconfig, err = s.mergeKubeconfig(ctx); err != nil {
		return nil, &Error{Code: CodeFailed, Err: fmt.Errorf("the cluster is up, but its kubeconfig could not be written: %w", err)}
	}
	if whole && state.API != nil {
		// A run that was about some nodes, or a version, does not answer for the whole cluster.
		if err := s.checkVolumes(ctx); err != nil && state.Request.Basis == nil {
			return nil, &Error{Code: CodeFailed, Err: err}
		} else if err != nil {
			s.warn(err.Error())
		}
	}
	s.warnIfOutOfReach(ctx)
	if !state.HasPodNetwork() && slices.ContainsFunc(result.Nodes, func(n Node) bool { return !n.Ready }) {
		s.warn("network.cni is none: the nodes become Ready once you install a pod network")
	}
	return result, nil
}

var errVolumesMissing = errors.New("the nodes are up, but volumes have lost their data")

func (s *session) checkVolumes(ctx context.Context) error {
	snap, err := s.state.Observer.Inspect(ctx, s.task(), snapshot.Inquiry{Disks: health.HasBoundVolume})
	if err != nil {
		return err
	}
	missing, err := health.MissingVolumes(snap)
	if len(missing) > 0 {
		return errors.Join(fmt.Errorf("%w: %w", errVolumesMissing, missing), err)
	}
	return err
}

package processor

import (
	"context"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// defaultBase is for a Clusterfile that names no base. A cluster keeps the one that it has.
func (s *session) defaultBase(ctx context.Context) (string, error) {
	// This look comes before the lock, and may reach no master. Preflight's must agree with it.
	s.state.Request.NoUpgrade = true
	ctx, first, err := begin(ctx, s.state.File, s.opts, readOnly)
	if err != nil {
		return "", err
	}
	defer first.end()
	// Preflight reports what goes wrong here.
	_, _ = first.task().Observe(ctx, observe.Scope{MastersOnly: true})
	note, _ := s.home.ReadNote(s.state.File.Metadata.Name)
	if name := presentBase(first.state.Observer.Snapshot(), note.Base); name != "" {
		return name, nil
	}
	return base.Default(s.opts.storeDir())
}

// presentBase is empty if no cluster is known to be there.
func presentBase(snap *snapshot.Snapshot, noted string) string {
	switch {
	case snap.Record != nil && len(snap.Record.Images) > 0:
		return snap.Record.Images[0].Name
	case snap.Exists() || snap.Asleep():
		return noted
	}
	return ""
}

// noteBase is for when the record cannot be read: in commands that open no connection, and while the masters are stopped.
func (s *session) noteBase() {
	name := s.state.File.Metadata.Name
	if note, err := s.home.ReadNote(name); err == nil && note.Base != s.state.BaseImage.Name {
		note.Base = s.state.BaseImage.Name
		if err := s.home.WriteNote(name, note); err != nil {
			s.warn("the cluster's base could not be noted: " + err.Error())
		}
	}
}

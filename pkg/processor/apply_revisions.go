package processor

import (
	"reflect"

	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// seenBy returns the revisions that a Clusterfile has been applied as from this machine, and the one it was fetched as.
func (s *session) seenBy(file *clusterfile.Clusterfile) history.Seen {
	note, _ := s.home.ReadNote(file.Metadata.Name) // with no note, no change counts as seen
	return note.Seen[s.opts.Source].With(file.Revision(), true)
}

// noteRevision comes before the record is stored, so that the edit of a run that fails can be taken back.
func (s *session) noteRevision(file *clusterfile.Clusterfile) {
	state := s.cluster
	if state.Basis != nil || state.Record == nil || s.opts.Source == "" {
		return
	}
	note, err := s.home.ReadNote(file.Metadata.Name)
	before := note.Seen[s.opts.Source]
	if after := before.With(state.Record.History.Current(), len(file.Hosts()) == len(state.File.Hosts())); err == nil && !reflect.DeepEqual(before, after) {
		if note.Seen == nil {
			note.Seen = map[string]history.Seen{}
		}
		note.Seen[s.opts.Source] = after
		err = s.home.WriteNote(file.Metadata.Name, note)
	}
	if err != nil {
		s.events.emit(Event{Kind: EventWarning, Message: "taking this edit back will need --revert, as it could not be noted: " + err.Error()})
	}
}

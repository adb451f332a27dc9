package processor

import (
	"errors"
	"reflect"
	"slices"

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
	state := s.state
	if state.Request.Basis != nil || state.Record() == nil || s.opts.Source == "" {
		return
	}
	note, err := s.home.ReadNote(file.Metadata.Name)
	before := note.Seen[s.opts.Source]
	if after := before.With(state.Record().History.Current(), len(file.Hosts()) == len(state.File.Hosts())); err == nil && !reflect.DeepEqual(before, after) {
		if note.Seen == nil {
			note.Seen = map[string]history.Seen{}
		}
		note.Seen[s.opts.Source] = after
		err = s.home.WriteNote(file.Metadata.Name, note)
	}
	if err != nil {
		s.warn("taking this edit back will need --revert, as it could not be noted: " + err.Error())
	}
}

// noteHosts saves the Clusterfile of a cluster with hosts that no driver can find, so that its name is enough later.
func (s *session) noteHosts() {
	file := s.state.File
	if !slices.ContainsFunc(file.Hosts(), func(h clusterfile.Host) bool { return h.Address != "" }) {
		return
	}
	note, err := s.home.ReadNote(file.Metadata.Name)
	redacted, redactErr := file.Redacted()
	if err = errors.Join(err, redactErr); err == nil && note.Clusterfile != string(redacted) {
		note.Clusterfile = string(redacted)
		err = s.home.WriteNote(file.Metadata.Name, note)
	}
	if err != nil {
		s.warn("later commands will need -f, as the Clusterfile could not be saved: " + err.Error())
	}
}

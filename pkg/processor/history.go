package processor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/access"
	"github.com/slipway/slipway/internal/cluster/journal"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// HistoryEntry is one command that has changed a cluster.
type HistoryEntry struct {
	Time     time.Time `json:"time"`
	Operator string    `json:"operator"`
	Command  string    `json:"command"`
	// Outcome is succeeded, failed, or unfinished for a command that is at work or was killed.
	Outcome string   `json:"outcome"`
	Details []string `json:"details"`
}

// History returns what Slipway has done to a cluster, the oldest first. file need have only a name.
func History(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]HistoryEntry, error) {
	ctx, s, err := beginWithAPI(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	entries, err := journal.Read(ctx, s.state.API)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	history := []HistoryEntry{}
	for _, entry := range entries {
		history = append(history, HistoryEntry{entry.Time, entry.Operator, entry.Command, string(entry.Outcome), append([]string{}, entry.Details...)})
	}
	return history, nil
}

// journalStart leaves a trace of a run that may be killed.
func (s *session) journalStart(ctx context.Context, command string, details ...string) {
	if s.state.Observer.Snapshot().API.Answers {
		_ = s.writeEntry(ctx, command, journal.Unfinished, details) // its end tries again
	}
}

// journal notes how a run has ended, if it has changed anything.
func (s *session) journal(ctx context.Context, command string, failure error, details ...string) {
	if s.state.API == nil || (!s.state.Changed.Load() && s.entry.Time.IsZero()) {
		return
	}
	outcome := journal.Succeeded
	if failure != nil {
		outcome = journal.Failed
	}
	if err := s.writeEntry(ctx, command, outcome, details); err != nil && failure == nil {
		s.warn("the cluster's history lacks this run: " + err.Error())
	}
}

func (s *session) writeEntry(ctx context.Context, command string, outcome journal.Outcome, details []string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	s.entry = journal.Entry{Time: cmp.Or(s.entry.Time, time.Now().UTC()), Operator: access.Operator(), Command: command, Outcome: outcome, Details: details}
	return journal.Write(ctx, s.state.API, s.entry)
}

// detailsOf sums a run up: the settings that it changes, and its plan.
func (s *session) detailsOf(changes []Change, before *records.Record) (details []string) {
	if now := s.state.Record(); now != nil {
		for _, image := range now.Images {
			if before == nil || !slices.ContainsFunc(before.Images, func(i records.Image) bool { return i.Name == image.Name && i.Digest == image.Digest }) {
				details = append(details, "image "+image.Name)
			}
		}
		if before != nil && len(now.History) > 0 && now.History.Current() != before.History.Current() {
			for _, replaced := range now.History[len(now.History)-1].Replaced {
				if replaced.Setting != "" {
					details = append(details, "change "+replaced.Setting)
				}
			}
		}
	}
	for _, change := range changes {
		details = append(details, string(change.Action)+" "+cmp.Or(change.Node, "the cluster")+": "+strings.Join(change.Steps, "; "))
	}
	return slices.Compact(details)
}

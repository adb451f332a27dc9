package phases

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// find holds the Clusterfile against the backup, and against what its hosts run now. A machine
// that only the backup names is never contacted: it may be serving the original of this copy.
func (r *restoration) find(ctx context.Context, public *Task) ([]string, error) {
	task := public.inner()
	state := task.Cluster()
	if state.Kubeadm == nil {
		return nil, errors.New("a dry run can judge a restore only once the images are in the store: pull them first")
	}
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return nil, err
	}
	problems := judgeBackup(state, r.archive.Contents, from)
	if problems.Add("", provideEncryption(state, r.archive.Encryption)); len(problems) > 0 {
		return nil, problems
	}
	if r.live, err = surveyLive(ctx, task); err != nil {
		return nil, err
	} else if r.live != nil {
		r.generation = max(r.generation, r.live.Generation)
	}
	for _, member := range state.Members {
		if member.Installed(state.File.Metadata.Name) || member.State == infradriver.Stopped {
			r.replaced = append(r.replaced, member.Host)
		}
	}
	problems = judgeReplaced(task)
	problems.Add("", r.judgeOrigin(ctx, task))
	state.Authority, state.API, state.Foresee, state.Restores = nil, nil, r.foresee, r.archive.Record
	return nil, problems.Err()
}

// judgeOrigin speaks up if the hosts hold another cluster of the backup's name.
func (r *restoration) judgeOrigin(ctx context.Context, task *run.Task) error {
	uid := r.archive.Record.UID
	if r.archive.ExternalEtcd && serving(ctx, task) {
		if err := r.checkStoredRecord(ctx, task.Cluster().API); err != nil {
			return err
		}
	}
	if r.live != nil && r.live.UID != uid {
		task.Warn("the backup is of another cluster named " + r.live.Name + " than the one on these hosts, whose CA will be replaced too")
	}
	return nil
}

// checkStoredRecord fails if the API cannot read Secrets, or if an external etcd holds other data than the backup's.
func (r *restoration) checkStoredRecord(ctx context.Context, api *kube.API) error {
	switch stored, err := records.FromSecret(ctx, api); {
	case errors.Is(err, records.ErrDamaged): // the restore writes a new one
		return nil
	case err != nil:
		return err
	case r.archive.ExternalEtcd && (stored == nil || stored.UID != r.archive.Record.UID):
		return errForeignEtcd
	}
	return nil
}

// installedFrom returns the record by which the replaced nodes were installed, as far as that is
// known. Workers keep none, so with every master lost the backup's has to do.
func (r *restoration) installedFrom(state *run.Cluster) *records.Record {
	if saved := r.archive.Record; r.live == nil && slices.ContainsFunc(state.Members, func(m *run.Member) bool { return isOurs(saved, m) }) {
		return saved
	}
	return r.live
}

// surveyLive finds the cluster's machines even if its CA is damaged, which hides the record from a survey.
func surveyLive(ctx context.Context, task *run.Task) (*records.Record, error) {
	state := task.Cluster()
	live, err := state.Survey(ctx, task)
	if err != nil || live != nil {
		return live, err
	}
	for _, member := range state.Members {
		if record := recordOn(state, member); record != nil && (state.Record == nil || record.Generation > state.Record.Generation) {
			state.Record = record
		}
	}
	if state.Record == nil {
		return nil, nil
	}
	defer func() { state.Record = nil }()
	return state.Survey(ctx, task)
}

// recordOn returns a master's copy of the record, if it has a sound one.
func recordOn(state *run.Cluster, member *run.Member) *records.Record {
	if !member.Installed(state.File.Metadata.Name) {
		return nil
	}
	record, _ := records.Decode(member.Facts.Contents[install.RecordPath])
	return record
}

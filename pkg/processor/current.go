package processor

import (
	"context"
	"errors"
	"fmt"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// current is a cluster as a command that edits it starts from.
type current struct {
	// file is the Clusterfile in the record, with the operator's logins and secrets.
	file   *clusterfile.Clusterfile
	record *records.Record
	// unrecorded are the Nodes that the record lacks.
	unrecorded []records.Node
}

func readCurrent(ctx context.Context, local *clusterfile.Clusterfile, opts Options) (now current, _ error) {
	ctx, s, err := begin(ctx, local, opts, readOnly)
	if err != nil {
		return now, err
	}
	defer s.end()
	state := s.cluster
	record, err := state.SurveyMasters(ctx, run.NewTask(state, nil, reporter{emitter: s.events}, false))
	if err == nil && record == nil {
		// The workers tell a cluster that has lost its masters from none at all.
		record, err = s.survey(ctx)
	}
	if err == nil {
		// A master's copy may be behind the API's.
		record, err = state.AwaitMasters(ctx, run.NewTask(state, nil, reporter{emitter: s.events, phase: "Find"}, false), record, false)
	}
	if err == nil {
		err = state.CheckData(record)
	}
	if err == nil && record == nil {
		err = errors.New("no master with the cluster's record can be reached: see `slipway status`")
	}
	if err != nil {
		return now, refusal(ctx, "", err)
	}
	if now.file, err = completed(record, local, "its record"); err != nil {
		return now, refusal(ctx, "", err)
	}
	if now.record = record; state.Leader.Serving(ctx) {
		nodes, err := state.API.Nodes(ctx)
		if err != nil {
			return now, refusal(ctx, "", err)
		}
		now.unrecorded = record.Unrecorded(nodes)
	}
	return now, nil
}

// completed returns a record's Clusterfile with what only local has. holder says where the record was found.
func completed(record *records.Record, local *clusterfile.Clusterfile, holder string) (*clusterfile.Clusterfile, error) {
	file, err := record.Applied()
	if err != nil {
		return nil, err
	}
	if file, err = clusterfiles.CompletedBy(file, local); err != nil {
		return nil, err
	}
	if record.ProxyLogins && !clusterfiles.HasProxyLogins(file) {
		return nil, fmt.Errorf("the cluster's proxy has a login, which %s does not keep: name the Clusterfile with -f", holder)
	}
	return file, nil
}

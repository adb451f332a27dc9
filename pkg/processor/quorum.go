package processor

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/slipway/slipway/internal/operations/quorum"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// RestoreFrom brings back a cluster that has lost most of its masters, with the data that one master has now.
// [Options.Confirm] is shown the masters that are out of reach, which leave the cluster. Pods on the other nodes
// go on running. file gives only the logins and secrets. It can be cut off and run again.
func RestoreFrom(ctx context.Context, file *clusterfile.Clusterfile, master string, opts Options) (*Result, error) {
	opts, logOut := sharingLogins(opts)
	defer logOut()
	rest, planned, err := recoverQuorum(ctx, file, master, opts)
	if err != nil || opts.DryRun {
		return planned, err
	}
	current, err := completed(rest, file, "its record")
	var result *Result
	if opts.Prune, opts.restored, opts.command = false, true, "restore --from "+master; err == nil {
		result, err = apply(ctx, current, opts, func(asked *plan.Request) {
			asked.Basis, asked.Command, asked.Needs = rest, rest.Request, noNode
		}, nil)
	}
	if err != nil {
		return nil, &Error{Code: CodeFailed, Err: fmt.Errorf("%w\netcd has its majority again; run this again for the rest", err)}
	}
	result.Changed = true
	return result, nil
}

// recoverQuorum returns the cluster's new record, or the result of a dry run.
func recoverQuorum(ctx context.Context, file *clusterfile.Clusterfile, master string, opts Options) (*records.Record, *Result, error) {
	ctx, s, err := begin(ctx, file, opts, withoutMajority.orDryRun(opts))
	if err != nil {
		return nil, nil, err
	}
	defer s.end()
	recovery := &quorum.Recovery{From: master, Scratch: filepath.Join(s.home.Cache(), "restore", file.Metadata.Name+".db")}
	recovery.Check = func(record *records.Record) error {
		_, err := completed(record, file, "its record")
		return err
	}
	if err := s.run(ctx, quorumPhases(recovery)); err != nil || !opts.DryRun {
		return s.state.Record(), nil, err
	}
	result := s.describe(s.state.Now(ctx))
	result.Plan = append(workOf(s.runner.Left()), Work{Phase: "Apply", What: "lead the other nodes to the masters that are left"})
	return nil, result, nil
}

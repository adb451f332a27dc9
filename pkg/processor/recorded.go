package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const recordedHeading = `# The Clusterfile of cluster %s, from generation %d of its record.
# Revision: %s (keep this line: it shows apply that your edits start from here)
# Left out: passwords, passphrases and private keys that were written in the file, the logins of
# proxies, and the data of Configs, for which dataDigest stands. Put back those that you need.
`

// RecordedClusterfile returns the Clusterfile that the cluster's record holds, which has no secrets.
// file serves only to find the cluster: it may be outdated, or have no more than a name.
func RecordedClusterfile(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]byte, error) {
	s, snap, err := look(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer s.end()
	record := snap.Record
	if record == nil {
		return nil, refusal(ctx, "", errors.New("no master that has the cluster's record can be reached: bring one back, with `slipway start` if it is a stopped container"))
	}
	if applied, err := record.Applied(); err == nil {
		hosts := applied.Hosts()
		for _, node := range record.Nodes {
			if !slices.ContainsFunc(hosts, func(h clusterfile.Host) bool {
				return h.Name == node.Name || (h.Address != "" && node.SSH == records.Login{Address: h.Address, Port: h.Port})
			}) {
				s.warn("node " + node.Name + " is in the cluster but not in this Clusterfile")
			}
		}
	}
	return append(fmt.Appendf(nil, recordedHeading, file.Metadata.Name, record.Generation, record.History.Current()), record.Clusterfile...), nil
}

// current is a cluster as a command that edits it starts from.
type current struct {
	// file is the Clusterfile in the record, with the operator's logins and secrets.
	file   *clusterfile.Clusterfile
	record *records.Record
	// unrecorded are the Nodes that the record lacks.
	unrecorded   []records.Node
	applications snapshot.Applications
}

func readCurrent(ctx context.Context, local *clusterfile.Clusterfile, opts Options) (now current, _ error) {
	snap, err := observeMasters(ctx, local, opts, true)
	if err == nil && snap.Record == nil {
		// The workers tell a cluster that has lost its masters from none at all.
		snap, err = observeMasters(ctx, local, opts, false)
	}
	if err != nil {
		return now, err
	}
	if err := cmp.Or(health.Data(snap), health.Quorum(snap), snap.API.Err); err != nil {
		return now, refusal(ctx, "", err)
	} else if !snap.Exists() {
		return now, refusal(ctx, "", fmt.Errorf("%w named %s", ErrNoCluster, local.Metadata.Name))
	} else if snap.Record == nil {
		return now, refusal(ctx, "", errors.New("no master with the cluster's record can be reached: see `slipway status`"))
	}
	if now.file, err = completed(snap.Record, local, "its record"); err != nil {
		return now, refusal(ctx, "", err)
	}
	now.record, now.unrecorded = snap.Record, snap.Record.Unrecorded(snap.API.Nodes)
	now.applications = snap.Applications
	return now, nil
}

func observeMasters(ctx context.Context, file *clusterfile.Clusterfile, opts Options, only bool) (*snapshot.Snapshot, error) {
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	// A master's copy of the record may be behind the API's.
	task := run.NewTask(s.state, nil, reporter{emitter: s.events, phase: "Find"}, run.Doing, nil)
	snap, err := s.state.Observer.Observe(ctx, task, observe.Scope{MastersOnly: only, Await: observe.AnyMaster})
	if err == nil {
		snap, err = s.state.Observer.Inspect(ctx, task, snapshot.Inquiry{Applications: true})
	}
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	return snap, nil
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

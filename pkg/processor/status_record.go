package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/state/records"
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
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	record, err := s.surveyAndWarn(ctx)
	if err == nil && record == nil {
		err = errors.New("no master that has the cluster's record can be reached: bring one back, with `slipway start` if it is a stopped container")
	}
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	if applied, err := recordedFile(record); err == nil {
		hosts := applied.Hosts()
		for _, node := range record.Nodes {
			if !slices.ContainsFunc(hosts, func(h clusterfile.Host) bool {
				return h.Name == node.Name || (h.Address != "" && node.SSH == records.Login{Address: h.Address, Port: h.Port})
			}) {
				s.events.emit(Event{Kind: EventWarning, Message: "node " + node.Name + " is in the cluster but not in this Clusterfile"})
			}
		}
	}
	return append(fmt.Appendf(nil, recordedHeading, file.Metadata.Name, record.Generation, record.History.Current()), record.Clusterfile...), nil
}

// recordedFile loads the record's Clusterfile. The result is empty if there is none that loads.
func recordedFile(record *records.Record) (*clusterfile.Clusterfile, error) {
	if record == nil {
		return &clusterfile.Clusterfile{}, nil
	}
	file, err := record.Applied()
	if err != nil {
		return &clusterfile.Clusterfile{}, err
	}
	return file, nil
}

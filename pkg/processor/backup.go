package processor

import (
	"context"
	"os"

	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// BackupResult describes a backup that has been written.
type BackupResult struct {
	// Name is the cluster's.
	Name       string `json:"name"`
	Path       string `json:"path"`
	Bytes      int64  `json:"bytes"`
	Kubernetes string `json:"kubernetes"`
}

// Backup writes a cluster's etcd data, PKI and record to one private file, for [Restore]. path changes
// only if the data is sound, and only if it is free or an earlier backup of the same cluster.
// file need have only a name, as from [Find].
func Backup(ctx context.Context, file *clusterfile.Clusterfile, path string, opts Options) (*BackupResult, error) {
	if err := backupfile.CheckTarget(path); err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	// The lock keeps a half-made change out of the backup, which is most wanted when masters are gone.
	ctx, s, err := begin(ctx, file, opts, destroying)
	if err != nil {
		return nil, err
	}
	defer s.end()
	if err := s.run(ctx, backupPhases(path)); err != nil {
		return nil, err
	}
	written, err := os.Stat(path)
	if err != nil {
		return nil, &Error{Code: CodeFailed, Err: err}
	}
	return &BackupResult{Name: file.Metadata.Name, Path: path, Bytes: written.Size(), Kubernetes: s.state.Record().Kubernetes}, nil
}

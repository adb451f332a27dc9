package processor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/operations/backup"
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
	// Encrypted says that the file is age's.
	Encrypted bool `json:"encrypted"`
	// Volumes are those whose data it holds, and NotIncluded the others that have a claim.
	Volumes     []Volume `json:"volumes"`
	NotIncluded []Volume `json:"notIncluded"`
}

// Backup writes a cluster's etcd data, PKI, record and local volumes to one private file, for [Restore]. path changes
// only if the data is sound, and only if it is free or an earlier backup of the same cluster. If it is empty, the
// file is named after the cluster and the time. file need have only a name, as from [Find].
//
// If a node with volumes cannot be reached, a new file is written without those, and there is an error too.
func Backup(ctx context.Context, file *clusterfile.Clusterfile, path string, opts Options) (*BackupResult, error) {
	saved := &backup.Backup{
		Path: path, Stem: file.Metadata.Name + "-backup-" + time.Now().UTC().Format("20060102T150405Z"), Volumes: !opts.NoVolumes, PassphraseFile: opts.PassphraseFile,
	}
	if err := backupfile.CheckTarget(cmp.Or(path, saved.Stem)); err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	// The lock keeps a half-made change out of the backup, which is most wanted when masters are gone.
	ctx, s, err := begin(ctx, file, opts, withoutMajority)
	if err != nil {
		return nil, err
	}
	defer s.end()
	if err := s.run(ctx, backupPhases(saved)); err != nil {
		return nil, err
	}
	written, err := os.Stat(saved.Path)
	if err != nil {
		return nil, &Error{Code: CodeFailed, Err: err}
	}
	result := &BackupResult{
		Name: file.Metadata.Name, Path: saved.Path, Bytes: written.Size(), Kubernetes: s.state.Record().Kubernetes, Encrypted: saved.Encrypted,
		Volumes: []Volume{}, NotIncluded: []Volume{},
	}
	for _, set := range saved.Held {
		result.Volumes = append(result.Volumes, volumesIn(set, saved.Stored)...)
	}
	for _, volume := range slices.Concat(saved.Lacking.Own, saved.Lacking.Other) {
		result.NotIncluded = append(result.NotIncluded, Volume{Name: volume.Name, Claim: volume.Claim, Path: volume.Path})
	}
	if len(saved.Unreachable) > 0 {
		return result, &Error{Code: CodeFailed, Err: fmt.Errorf("%w\nall else is in %s", saved.Unreachable, saved.Path)}
	}
	return result, nil
}

// volumesIn names a set's folders after their volumes, where it has those.
func volumesIn(set backupfile.VolumeSet, stored []corev1.PersistentVolume) []Volume {
	volumes := make([]Volume, len(set.Folders))
	for i, folder := range set.Folders {
		volumes[i].Path = install.VolumesDir + "/" + folder
		if at := slices.IndexFunc(stored, func(v corev1.PersistentVolume) bool { return strings.HasPrefix(folder, v.Name+"_") }); at >= 0 {
			volumes[i].Name, volumes[i].Claim = stored[at].Name, storage.Describe(stored[at]).Claim
		}
	}
	return volumes
}

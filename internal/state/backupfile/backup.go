// Package backupfile reads and writes the archive that holds a cluster's state: a tar.gz whose first
// entry is a manifest with the format's version and the checksums of the state. The volumes come last.
package backupfile

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/records"
)

// A backup has the earliest format that can hold it.
const (
	format            = 1
	formatWithVolumes = 2
)

// The archive's entries, besides the files of the PKI.
const (
	manifestEntry = "slipway-backup.json"
	recordEntry   = "record.json"
	// clusterfileEntry repeats a part of the record, for people to take out with tar.
	clusterfileEntry = "Clusterfile"
	encryptionEntry  = "encryption.yaml"
	snapshotEntry    = "etcd.db"
)

// maxSmallEntry bounds each entry but the snapshot, since those are held in memory.
const maxSmallEntry = 16 << 20

// What can be wrong with a file.
var (
	ErrForeign = errors.New("is not a backup made by Slipway")
	ErrDamaged = errors.New("is damaged")
	ErrNewer   = errors.New("needs a newer Slipway")
)

// Contents is all that a backup holds besides etcd's snapshot.
type Contents struct {
	Created   time.Time
	Record    *records.Record
	Authority *pki.Authority
	// Encryption is the API server's EncryptionConfiguration, if it has one.
	Encryption []byte
	// ExternalEtcd says that the data is in an etcd that the user runs, so there is no snapshot.
	ExternalEtcd bool
	// Volumes are those whose data the backup holds.
	Volumes []VolumeSet
	// PersistentVolumes are all that the snapshot has, as far as they can be decoded.
	PersistentVolumes []corev1.PersistentVolume
}

type manifest struct {
	Format       int       `json:"format"`
	Created      time.Time `json:"created"`
	ExternalEtcd bool      `json:"externalEtcd,omitempty"`
	// Entries are in the archive's order.
	Entries []entry `json:"entries"`
	// Volumes follow those. They are streamed, so only gzip's checksum covers them.
	Volumes []VolumeSet `json:"volumes,omitempty"`
}

type entry struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

func formatFor(volumes []VolumeSet) int {
	if len(volumes) > 0 {
		return formatWithVolumes
	}
	return format
}

package etcd

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// ErrCorrupt means that a database cannot be read to its end.
var ErrCorrupt = errors.New("etcd's database is corrupt")

// The entries of the bucket "meta" that hold a revision.
const (
	scheduledCompaction = "scheduledCompactRev"
	finishedCompaction  = "finishedCompactRev"
)

// Change is one write or deletion of a key.
type Change struct {
	Key     string
	Value   []byte
	Deleted bool
}

// WalkSnapshot checks every page and entry of a snapshot of that size, and returns the revision that
// it has reached. visit gets the changes that are not compacted yet, oldest first; an error from it
// counts as corruption.
func WalkSnapshot(snapshot io.ReaderAt, size int64, visit func(Change) error) (revision int64, err error) {
	buckets, err := walkBuckets(snapshot, max(size-sha256.Size, 0), func(bucket string, key, value []byte) error {
		switch bucket {
		case "key":
			revision = max(revision, mainRevision(key))
			return visitChange(key, value, visit)
		case "meta":
			if slices.Contains([]string{scheduledCompaction, finishedCompaction}, string(key)) {
				if revision = max(revision, mainRevision(value)); !isRevision(value) {
					return fmt.Errorf("%s is not a revision", key)
				}
			}
		case "lease":
			// The type is in etcd's server. Any message will do to see that it decodes.
			if proto.Unmarshal(value, new(emptypb.Empty)) != nil {
				return fmt.Errorf("the lease %x cannot be decoded", key)
			}
		}
		return nil
	})
	if err == nil && (!slices.Contains(buckets, "key") || !slices.Contains(buckets, "meta")) {
		err = errors.New("it is not etcd's, or etcd has never run on it")
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); err != nil && !ofDisk {
		err = fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return revision, err
}

func visitChange(revision, value []byte, visit func(Change) error) error {
	deleted := len(revision) == revisionSize+1 && revision[revisionSize] == 't'
	if deleted {
		revision = revision[:revisionSize]
	}
	var stored mvccpb.KeyValue
	switch {
	case !isRevision(revision):
		return fmt.Errorf("%.24x is not a revision", revision)
	case len(value) == 0: // from `etcdutl snapshot restore --bump-revision`
		return nil
	case proto.Unmarshal(value, &stored) != nil || len(stored.Key) == 0 || (!deleted && stored.ModRevision != mainRevision(revision)):
		return fmt.Errorf("revision %d cannot be decoded", mainRevision(revision))
	}
	return visit(Change{Key: string(stored.Key), Value: stored.Value, Deleted: deleted})
}

// isRevision leaves room for the jump that [Unbind] makes.
func isRevision(encoded []byte) bool {
	return len(encoded) == revisionSize && encoded[8] == '_' && uint64(mainRevision(encoded)) < 1<<62
}

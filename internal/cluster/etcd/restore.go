package etcd

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// DatabasePath is where a member keeps its database, below its data folder.
const DatabasePath = "member/snap/db"

// FoundingFlags are for the first start on a database from [Unbind], which must last until a file
// named *.snap is beside it.
//
// The data is in no entry of the new raft log, so a member that joined by replaying that log would
// silently lack it. Once raft has a snapshot, etcd sends the database instead. The token keeps out
// old members that come back: the usual identity follows from the address alone.
func FoundingFlags() []string {
	return []string{"--snapshot-count=1", "--initial-cluster-token=" + rand.Text()}
}

// leastBump is far more revisions than a cluster makes between two backups.
const leastBump = 1_000_000_000

// Unbind turns the snapshot at path into a database on which one member can found a new cluster.
// It stands in for `etcdutl snapshot restore`, which not every etcd image has, and leaves the raft
// log for etcd to make: see [FoundingFlags].
//
// The revision jumps ahead and counts as compacted, so that every watcher must list again. It
// follows the clock, and so also passes all that followed an earlier restore.
func Unbind(path string, now time.Time) error {
	return edit(path, sha256.Size, func(tx *bbolt.Tx, keys, meta *bbolt.Bucket) error {
		return errors.Join(forgetMembers(tx, meta), bumpRevision(keys, meta, now), forgetAPIServers(keys))
	})
}

// edit changes a database, after cutting off a checksum of that length.
func edit(path string, checksum int64, change func(tx *bbolt.Tx, keys, meta *bbolt.Bucket) error) error {
	if err := stripChecksum(path, checksum); err != nil {
		return err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true, Timeout: patience})
	if err != nil {
		return fmt.Errorf("open etcd's snapshot: %w", err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		keys, meta := tx.Bucket([]byte("key")), tx.Bucket([]byte("meta"))
		if keys == nil || meta == nil {
			return errors.New("it is not etcd's")
		}
		return change(tx, keys, meta)
	})
	if err = errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("prepare etcd's snapshot: %w", err)
	}
	return nil
}

// stripChecksum walks the snapshot first, since bbolt must never open a corrupt one.
func stripChecksum(path string, checksum int64) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if _, err := WalkSnapshot(file, info.Size()-checksum+sha256.Size, func(Change) error { return nil }); err != nil {
		return err
	}
	return file.Truncate(info.Size() - checksum)
}

// forgetMembers drops the old members, their alarms, what they had agreed on, and their place in their log.
func forgetMembers(tx *bbolt.Tx, meta *bbolt.Bucket) error {
	for _, name := range []string{"members", "members_removed", "alarm", "cluster"} {
		if tx.Bucket([]byte(name)) != nil {
			if err := tx.DeleteBucket([]byte(name)); err != nil {
				return err
			}
		}
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return errors.Join(meta.Delete([]byte("consistent_index")), meta.Delete([]byte("term")), meta.Delete([]byte("confState")))
}

// bumpRevision relies on etcd going on from the compacted revision when no key has a later one.
func bumpRevision(keys, meta *bbolt.Bucket, now time.Time) error {
	scheduled, finished := []byte(scheduledCompaction), []byte(finishedCompaction)
	last, _ := keys.Cursor().Last()
	latest := max(mainRevision(last), mainRevision(meta.Get(scheduled)), mainRevision(meta.Get(finished)))
	bumped := encodeRevision(max(latest+leastBump, now.UnixMicro()))
	return errors.Join(meta.Put(scheduled, bumped), meta.Put(finished, bumped))
}

// A stored revision is its main part, an underscore and its sub part, each number in eight bytes.
const revisionSize = 17

func encodeRevision(main int64) []byte {
	return binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint64(nil, uint64(main)), '_'), 0)
}

func mainRevision(encoded []byte) int64 {
	if len(encoded) < 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(encoded))
}

// forgetAPIServers removes the entries from which the kubernetes Service gets its endpoints. No
// request to the API can, and until they expired pods would be sent to masters that are gone.
func forgetAPIServers(keys *bbolt.Bucket) error {
	const folder = "/registry/masterleases/"
	var stale [][]byte
	err := keys.ForEach(func(revision, value []byte) error {
		if !bytes.Contains(value, []byte(folder)) {
			return nil
		}
		var stored mvccpb.KeyValue
		err := proto.Unmarshal(value, &stored)
		if bytes.HasPrefix(stored.Key, []byte(folder)) {
			stale = append(stale, bytes.Clone(revision))
		}
		return err
	})
	for _, revision := range stale {
		err = errors.Join(err, keys.Delete(revision))
	}
	return err
}

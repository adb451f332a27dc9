// Package etcdtest makes snapshots like etcd's, for tests that need no server.
package etcdtest

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// PageSize is that of the databases that are made here.
const PageSize = 4096

// Write is one revision. A nil Value deletes the key.
type Write struct {
	Key   string
	Value []byte
}

// Snapshot returns one in which each write is a revision, from 2 on.
func Snapshot(t testing.TB, writes ...Write) []byte {
	t.Helper()
	return Build(t, false, func(tx *bbolt.Tx) error { return Store(tx, writes) })
}

// Store adds etcd's buckets, and the writes.
func Store(tx *bbolt.Tx, writes []Write) error {
	for name, entry := range map[string][2]string{
		"key": {}, "alarm": {}, "meta": {"consistent_index", "\x00\x00\x00\x00\x00\x00\x00\x09"}, "members": {"a1", "{}"}, "lease": {"\x00\x00\x00\x00\x00\x00\x00\x07", "\x08\x07\x10\x0f"},
	} {
		bucket, err := tx.CreateBucket([]byte(name))
		if err == nil && entry[0] != "" {
			err = bucket.Put([]byte(entry[0]), []byte(entry[1]))
		}
		if err != nil {
			return err
		}
	}
	for i, write := range writes {
		revision := int64(i + 2)
		key, stored := Revision(revision), &mvccpb.KeyValue{Key: []byte(write.Key), Value: write.Value, ModRevision: revision}
		if write.Value == nil {
			key, stored.ModRevision = append(key, 't'), 0
		}
		encoded, err := proto.Marshal(stored)
		if err = errors.Join(err, tx.Bucket([]byte("key")).Put(key, encoded)); err != nil {
			return err
		}
	}
	return nil
}

// Revision returns the key under which a revision is stored.
func Revision(main int64) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(main)), "_\x00\x00\x00\x00\x00\x00\x00\x00"...)
}

// Build returns the snapshot of a database after these transactions.
func Build(t testing.TB, storeFreelist bool, transactions ...func(*bbolt.Tx) error) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{PageSize: PageSize, NoSync: true, NoFreelistSync: !storeFreelist})
	if err != nil {
		t.Fatal(err)
	}
	for _, transaction := range transactions {
		err = errors.Join(err, db.Update(transaction))
	}
	err = errors.Join(err, db.View(func(tx *bbolt.Tx) error { return tx.CopyFile(path+".copy", 0o600) }), db.Close())
	database, readErr := os.ReadFile(path + ".copy")
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return Seal(database)
}

// Seal adds the checksum, as etcd does to whatever its file holds.
func Seal(database []byte) []byte {
	sum := sha256.Sum256(database)
	return slices.Concat(database, sum[:])
}

// Edited returns a snapshot whose database was changed before it was taken.
func Edited(snapshot []byte, edit func(database []byte)) []byte {
	database := slices.Clone(snapshot[:len(snapshot)-sha256.Size])
	edit(database)
	return Seal(database)
}

package etcd

import (
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

type buckets map[string]map[string]string

func stored(revision int64, key, value string) string {
	encoded, _ := proto.Marshal(&mvccpb.KeyValue{Key: []byte(key), Value: []byte(value), ModRevision: revision})
	return string(encoded)
}

// unbound returns what Unbind makes of a snapshot with this content.
func unbound(t *testing.T, content buckets, now time.Time) (buckets, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	with := func(use func(*bbolt.Tx) error) {
		db, err := bbolt.Open(path, 0o600, nil)
		if err == nil {
			err = errors.Join(db.Update(use), db.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	with(func(tx *bbolt.Tx) (err error) {
		for name, entries := range content {
			bucket, _ := tx.CreateBucket([]byte(name))
			for key, value := range entries {
				err = errors.Join(err, bucket.Put([]byte(key), []byte(value)))
			}
		}
		return err
	})
	database, err := os.ReadFile(path)
	sum := sha256.Sum256(database)
	if err = errors.Join(err, os.WriteFile(path, append(database, sum[:]...), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := Unbind(path, now); err != nil {
		return nil, err
	}
	found := buckets{}
	with(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			found[string(name)] = map[string]string{}
			return bucket.ForEach(func(key, value []byte) error {
				found[string(name)][string(key)] = string(value)
				return nil
			})
		})
	})
	return found, nil
}

func TestUnbindKeepsOnlyTheData(t *testing.T) {
	at := func(revision int64) string { return string(encodeRevision(revision)) }
	const lease = "\x08\x07"
	mention := stored(5, "/registry/configmaps/default/notes", "about /registry/masterleases/192.0.2.1")
	got, err := unbound(t, buckets{
		"key":     {at(5): mention, at(6): stored(6, "/registry/masterleases/192.0.2.1", "")},
		"meta":    {"consistent_index": "9", "term": "2", "confState": "{}", "storageVersion": "3.6.0"},
		"members": {"a1": "{}"}, "members_removed": {"b2": "removed"}, "alarm": {"a1": ""}, "lease": {"7": lease},
	}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if len(got["key"]) != 1 || got["key"][at(5)] != mention || got["lease"]["7"] != lease {
		t.Errorf("the data is %q", got)
	}
	for bucket, kept := range map[string][]string{"members": nil, "members_removed": nil, "alarm": nil, "meta": {"storageVersion", "scheduledCompactRev", "finishedCompactRev"}} {
		for key := range got[bucket] {
			if !slices.Contains(kept, key) {
				t.Errorf("%s still has %s", bucket, key)
			}
		}
	}
}

func TestUnbindPassesEveryEarlierRevision(t *testing.T) {
	now := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	for name, test := range map[string]struct{ key, compacted, want int64 }{
		"by the clock":                   {500, 400, now.UnixMicro()},
		"when the clock is behind":       {now.UnixMicro() + 5, 400, now.UnixMicro() + 5 + leastBump},
		"when the last key is compacted": {500, now.UnixMicro(), now.UnixMicro() + leastBump},
	} {
		got, err := unbound(t, buckets{
			"key": {string(encodeRevision(test.key)): stored(test.key, "a", "b")}, "meta": {"finishedCompactRev": string(encodeRevision(test.compacted))},
		}, now)
		if revision := mainRevision([]byte(got["meta"]["finishedCompactRev"])); err != nil || revision != test.want {
			t.Errorf("%s: got %d, %v; want %d", name, revision, err, test.want)
		}
	}
}

func TestUnbindRefusesAnotherDatabase(t *testing.T) {
	if _, err := unbound(t, buckets{"shop": {"a": "b"}}, time.Now()); err == nil || !strings.Contains(err.Error(), "not etcd's") {
		t.Errorf("got %v", err)
	}
}

package etcd

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/slipway/slipway/internal/cluster/etcd/etcdtest"
)

const pageSize = etcdtest.PageSize

func walk(snapshot []byte) (changes []Change, revision int64, err error) {
	revision, err = WalkSnapshot(bytes.NewReader(snapshot), int64(len(snapshot)), func(change Change) error {
		changes = append(changes, change)
		return nil
	})
	return changes, revision, err
}

// worn returns the snapshot of a database with large values, tombstones and the gaps of compactions, and how many changes it has.
func worn(t testing.TB, random *rand.Rand, writes int, storeFreelist bool) (snapshot []byte, left int) {
	all := make([]etcdtest.Write, writes)
	for i := range all {
		all[i].Key = fmt.Sprint("/registry/", []string{"pods/", "masterleases/"}[random.IntN(2)], i)
		if size := []int{0, 40, 400, 900, 3 * pageSize}[random.IntN(5)]; size > 0 {
			all[i].Value = bytes.Repeat([]byte{'v'}, size)
		}
	}
	left = writes
	compact := func(tx *bbolt.Tx) error {
		keys := tx.Bucket([]byte("key")).Cursor()
		for range writes / 40 {
			from := etcdtest.Revision(random.Int64N(int64(writes)))
			for range random.IntN(12) {
				if key, _ := keys.Seek(from); key != nil {
					if left--; keys.Delete() != nil {
						return errors.New("a key cannot be deleted")
					}
				}
			}
		}
		return nil
	}
	snapshot = etcdtest.Build(t, storeFreelist, func(tx *bbolt.Tx) error { return etcdtest.Store(tx, all) }, compact, compact, compact, compact)
	return snapshot, left
}

func TestASoundDatabaseIsWalkedInFull(t *testing.T) {
	for seed, writes := range []int{0, 1, 50, 50, 400, 400, 2000, 2000} {
		snapshot, want := worn(t, rand.New(rand.NewPCG(uint64(seed), 0)), writes, seed%2 == 0)
		if changes, _, err := walk(snapshot); err != nil || len(changes) != want {
			t.Errorf("seed %d: %d of %d changes: %v", seed, len(changes), want, err)
		}
	}
}

func TestAWalkTellsOfWritesAndDeletions(t *testing.T) {
	snapshot := etcdtest.Build(t, false, func(tx *bbolt.Tx) error {
		err := etcdtest.Store(tx, []etcdtest.Write{{Key: "a", Value: []byte("1")}, {Key: "a"}})
		// etcdutl's bump of the revision is an entry with no value.
		return errors.Join(err, tx.Bucket([]byte("key")).Put(etcdtest.Revision(500), nil))
	})
	changes, revision, err := walk(snapshot)
	if got := fmt.Sprint(changes, revision, err); got != "[{a [49] false} {a [] true}] 500 <nil>" {
		t.Errorf("got %s", got)
	}
}

// firstBranch returns the page at the root of the keys, in a database that was written at once.
func firstBranch(database []byte) []byte {
	for ; ; database = database[pageSize:] {
		if binary.LittleEndian.Uint16(database[8:]) == branchPage {
			return database[:pageSize]
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	writes := make([]etcdtest.Write, 40)
	for i := range writes {
		writes[i] = etcdtest.Write{Key: fmt.Sprint("key", i), Value: make([]byte, 500)}
	}
	sound := etcdtest.Snapshot(t, writes...)
	const firstChild = headerSize + 8
	for want, snapshot := range map[string][]byte{
		"ends early":                   etcdtest.Seal(sound[:len(sound)/2]),
		"not a database's":             etcdtest.Edited(sound, func(db []byte) { db[pageSize+40]++ }),
		"first pages":                  etcdtest.Edited(sound, func(db []byte) { db[0]++ }),
		"not etcd's":                   etcdtest.Seal(bytes.ReplaceAll(sound[:len(sound)-sha256.Size], []byte("meta"), []byte("metb"))),
		"overwritten":                  etcdtest.Edited(sound, func(db []byte) { clear(firstBranch(db)) }),
		"used twice":                   etcdtest.Edited(sound, func(db []byte) { copy(firstBranch(db)[firstChild:], firstBranch(db)[:8]) }),
		"there is no page":             etcdtest.Edited(sound, func(db []byte) { firstBranch(db)[firstChild+5] = 1 }),
		"out of order":                 etcdtest.Edited(sound, func(db []byte) { copy(firstBranch(db)[firstChild:], firstBranch(db)[firstChild+headerSize:][:8]) }),
		"revision 9 cannot be decoded": etcdtest.Edited(sound, func(db []byte) { db[bytes.Index(db, []byte("key7"))-2] = 0xFF }),
	} {
		if _, _, err := walk(snapshot); !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// wantRefusedOrUsable holds the walk against bbolt's own check.
func wantRefusedOrUsable(t *testing.T, path string, snapshot []byte) (refused bool) {
	t.Helper()
	if err := os.WriteFile(path, snapshot, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Unbind(path, time.Now()); err != nil {
		if !errors.Is(err, ErrCorrupt) {
			t.Errorf("the walk has missed this: %v", err)
		}
		return true
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true})
	if err == nil {
		err = errors.Join(db.View(func(tx *bbolt.Tx) (err error) {
			for fault := range tx.Check() {
				err = errors.Join(err, fault)
			}
			return err
		}), db.Close())
	}
	if err != nil {
		t.Errorf("the database is not sound after Unbind: %v", err)
	}
	return false
}

func TestADamagedDatabaseIsRefusedOrUsable(t *testing.T) {
	page := func(random *rand.Rand, db []byte) []byte {
		return db[random.IntN(len(db)/pageSize)*pageSize:][:pageSize]
	}
	for name, damage := range map[string]func(*rand.Rand, []byte){
		"zeros":            func(r *rand.Rand, db []byte) { clear(page(r, db)) },
		"noise":            func(r *rand.Rand, db []byte) { _, _ = rand.NewChaCha8([32]byte{byte(r.Uint32())}).Read(page(r, db)) },
		"a misplaced page": func(r *rand.Rand, db []byte) { copy(page(r, db), page(r, db)) },
		"another's body":   func(r *rand.Rand, db []byte) { copy(page(r, db)[8:], page(r, db)[8:]) },
		"a bit of a head":  func(r *rand.Rand, db []byte) { page(r, db)[r.IntN(4*headerSize)] ^= 1 << r.IntN(8) },
		"bytes anywhere": func(r *rand.Rand, db []byte) {
			for range 20 {
				db[r.IntN(len(db))] = byte(r.Uint32())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, refused := filepath.Join(t.TempDir(), "db"), 0
			for seed := range uint64(4) {
				random := rand.New(rand.NewPCG(seed, 1))
				sound, _ := worn(t, random, 80, seed%2 == 0)
				for range 40 {
					if wantRefusedOrUsable(t, path, etcdtest.Edited(sound, func(db []byte) { damage(random, db) })) {
						refused++
					}
				}
			}
			if refused == 0 {
				t.Error("nothing was refused")
			}
		})
	}
}

// The input is a change to a sound database, since few others would get past its first page.
func FuzzDatabase(f *testing.F) {
	sound, _ := worn(f, rand.New(rand.NewPCG(1, 2)), 40, true)
	f.Add(uint8(4), uint16(8), []byte{branchPage})
	f.Fuzz(func(t *testing.T, page uint8, offset uint16, with []byte) {
		wantRefusedOrUsable(t, filepath.Join(t.TempDir(), "db"), etcdtest.Edited(sound, func(db []byte) {
			copy(db[(int(page)*pageSize+int(offset)%pageSize)%len(db):], with)
		}))
	})
}

//go:build e2e

package e2e

import (
	"io"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/etcd"
)

// TestAMemberThatJoinsARestoredEtcdGetsItsData needs no cluster, and so can try each version of etcd.
func TestAMemberThatJoinsARestoredEtcdGetsItsData(t *testing.T) {
	takeTurn(t)
	for _, parts := range []string{"LAB_OLDER_PARTS", "LAB_PARTS"} {
		t.Run(parts, func(t *testing.T) {
			t.Parallel()
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			ctx := t.Context()
			first, second := newLoneEtcd(t, parts, "first"), newLoneEtcd(t, parts, "second")
			client, stop := newLoneEtcd(t, parts, "original").start(t)
			_, err := client.Put(ctx, "precious", "kept")
			check(err)
			stream, err := client.Snapshot(ctx)
			check(err)
			snapshot, err := io.ReadAll(stream)
			check(err)
			stop(syscall.SIGTERM)

			database := writeFile(t, filepath.Join(first.dir, etcd.DatabasePath), string(snapshot))
			check(etcd.Unbind(database, time.Now()))
			_, stop = first.start(t, etcd.FoundingFlags()...)
			shell{}.eventually(t, []string{".snap"}, "ls", filepath.Dir(database))
			stop(syscall.SIGTERM)
			client, _ = first.start(t)
			_, err = client.MemberAdd(ctx, []string{second.peers})
			check(err)
			client, _ = second.start(t, "--initial-cluster-state=existing", "--initial-cluster=first="+first.peers+",second="+second.peers)
			got, err := client.Get(ctx, "precious")
			if check(err); got.Count != 1 {
				t.Errorf("the second member lacks the data, at revision %d", got.Header.Revision)
			}
		})
	}
}

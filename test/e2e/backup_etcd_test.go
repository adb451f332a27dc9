//go:build e2e

package e2e

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/slipway/slipway/internal/etcd"
)

// loneEtcd is one member on the lab's loopback.
type loneEtcd struct{ program, name, dir, clients, peers string }

func newLoneEtcd(t *testing.T, parts, name string) loneEtcd {
	free := func() string {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		return "http://" + listener.Addr().String()
	}
	return loneEtcd{filepath.Join(os.Getenv(parts), "bin/etcd"), name, t.TempDir(), free(), free()}
}

// start returns once the member serves.
func (e loneEtcd) start(t *testing.T, flags ...string) (client *clientv3.Client, stop func()) {
	t.Helper()
	cmd := shell{}.command(t, slices.Concat([]string{
		e.program, "--name", e.name, "--data-dir", e.dir, "--initial-cluster", e.name + "=" + e.peers, "--snapshot-count=10000",
		"--listen-client-urls", e.clients, "--advertise-client-urls", e.clients, "--listen-peer-urls", e.peers, "--initial-advertise-peer-urls", e.peers,
	}, flags)...)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{e.clients}, Logger: zap.NewNop()})
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	stop = func() { _, _, _ = client.Close(), cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() }
	t.Cleanup(stop)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := client.Get(ctx, "health"); err != nil {
		t.Fatalf("%s does not serve: %v", e.name, err)
	}
	return client, stop
}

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
			stop()

			database := writeFile(t, filepath.Join(first.dir, etcd.DatabasePath), string(snapshot))
			check(etcd.Unbind(database, time.Now()))
			_, stop = first.start(t, etcd.FoundingFlags()...)
			shell{}.eventually(t, []string{".snap"}, "ls", filepath.Dir(database))
			stop()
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

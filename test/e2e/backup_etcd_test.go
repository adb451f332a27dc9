//go:build e2e && full

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// thisMachine stands for the master of a lone etcd.
type thisMachine struct{ infradriver.Node }

func (thisMachine) Run(ctx context.Context, command infradriver.Command) error {
	cmd := exec.CommandContext(ctx, command.Argv[0], command.Argv[1:]...)
	cmd.Stdout = command.Stdout
	return cmd.Run()
}

// backUpLoneEtcd writes a backup of a cluster that has nothing but that etcd.
func backUpLoneEtcd(t *testing.T, path string, snapshot func(context.Context, io.Writer) error) error {
	record := &records.Record{Name: "lone", UID: "4f2c", Images: []records.Image{{Name: "kubernetes"}}}
	authority, err := pki.NewAuthority(pki.Options{})
	target, targetErr := backupfile.NewTarget(path, record, backupfile.Protection{})
	if err = errors.Join(err, targetErr); err != nil {
		return err
	}
	return target.Write(t.Context(), []backupfile.Source{{Name: "lone", Read: func(ctx context.Context, w io.Writer) (backupfile.Contents, error) {
		return backupfile.Contents{Record: record, Authority: authority}, snapshot(ctx, w)
	}}}, func([]corev1.PersistentVolume) (backupfile.Volumes, error) { return backupfile.Volumes{}, nil }, func(string) {})
}

// TestOnlyASoundEtcdIsBackedUpAndRestored needs no cluster, and so can try each version of etcd.
func TestOnlyASoundEtcdIsBackedUpAndRestored(t *testing.T) {
	takeTurn(t)
	for _, parts := range []string{"LAB_OLDER_PARTS", "LAB_PARTS"} {
		t.Run(parts, func(t *testing.T) {
			t.Parallel()
			check := func(_ any, err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			ctx, path := t.Context(), filepath.Join(t.TempDir(), "backup.tar.gz")
			wantRefusal := func(snapshot func(context.Context, io.Writer) error, want error) {
				t.Helper()
				if err := backUpLoneEtcd(t, path, snapshot); !errors.Is(err, want) {
					t.Fatalf("got %v, want %v", err, want)
				}
			}
			original, first, second := newLoneEtcd(t, parts, "original"), newLoneEtcd(t, parts, "first"), newLoneEtcd(t, parts, "second")
			fromDisk := func(ctx context.Context, w io.Writer) error {
				return etcd.SnapshotFromDisk(ctx, thisMachine{}, original.dir, w)
			}
			client, stop := original.start(t)
			wantRefusal(etcd.NewClient(client).Snapshot, backupfile.ErrEmptyCluster)

			lease, err := client.Grant(ctx, 600)
			check(nil, err)
			check(client.Put(ctx, "/registry/secrets/kube-system/slipway-record", "k8s:enc:", clientv3.WithLease(lease.ID)))
			for i := range 100 {
				check(client.Put(ctx, fmt.Sprint("/registry/filler/", i%60), strings.Repeat("x", 100*i)))
			}
			check(client.Compact(ctx, 80, clientv3.WithCompactPhysical()))
			check(client.Delete(ctx, "/registry/filler/1", clientv3.WithPrefix()))
			check(client.Put(ctx, "precious", "kept"))
			check(nil, backUpLoneEtcd(t, path, etcd.NewClient(client).Snapshot))
			stop(syscall.SIGKILL)
			check(nil, backUpLoneEtcd(t, path, fromDisk))

			file, err := os.OpenFile(filepath.Join(original.dir, etcd.DatabasePath), os.O_WRONLY, 0)
			check(nil, err)
			check(file.WriteAt(bytes.Repeat([]byte("hole"), 100<<10), 20*4096))
			check(nil, file.Close())
			wantRefusal(fromDisk, etcd.ErrCorrupt)

			archive, err := backupfile.Open(path, backupfile.Keys{})
			check(nil, err)
			defer archive.Close()
			var snapshot strings.Builder
			check(nil, archive.Snapshot(&snapshot))
			database := writeFile(t, filepath.Join(first.dir, etcd.DatabasePath), snapshot.String())
			check(nil, etcd.Unbind(database, time.Now()))
			_, stop = first.start(t, etcd.FoundingFlags()...)
			shell{}.eventually(t, []string{".snap"}, "ls", filepath.Dir(database))
			stop(syscall.SIGTERM)
			client, _ = first.start(t)
			check(client.MemberAdd(ctx, []string{second.peers}))
			client, _ = second.start(t, "--initial-cluster-state=existing", "--initial-cluster=first="+first.peers+",second="+second.peers)
			got, err := client.Get(ctx, "precious")
			if check(nil, err); got.Count != 1 {
				t.Errorf("a member that joined lacks the data, at revision %d", got.Header.Revision)
			}
			// The restored cluster goes on with the same file.
			check(nil, backUpLoneEtcd(t, path, etcd.NewClient(client).Snapshot))
		})
	}
}

//go:build e2e && full

package e2e

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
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

// start returns once the member serves. stop sends it a signal, and waits for its end.
func (e loneEtcd) start(t *testing.T, flags ...string) (client *clientv3.Client, stop func(os.Signal)) {
	t.Helper()
	cmd := shell{}.command(t, slices.Concat([]string{
		e.program, "--name", e.name, "--data-dir", e.dir, "--initial-cluster", e.name + "=" + e.peers, "--snapshot-count=10000",
		"--listen-client-urls", e.clients, "--advertise-client-urls", e.clients, "--listen-peer-urls", e.peers, "--initial-advertise-peer-urls", e.peers,
	}, flags)...)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{e.clients}, Logger: zap.NewNop()})
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	stop = func(signal os.Signal) { _, _, _ = cmd.Process.Signal(signal), client.Close(), cmd.Wait() }
	t.Cleanup(func() { stop(syscall.SIGTERM) })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := client.Get(ctx, "health"); err != nil {
		t.Fatalf("%s does not serve: %v", e.name, err)
	}
	return client, stop
}

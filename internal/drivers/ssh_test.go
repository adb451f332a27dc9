package drivers

import (
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestAnUnreachableHostIsLeftForTheCallerToName(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed := listener.Addr().String()
	_ = listener.Close()
	file, err := clusterfile.FromFlags("demo", nil, closed, "")
	if err != nil {
		t.Fatal(err)
	}
	driver := New(file, infra.Options{KnownHosts: filepath.Join(t.TempDir(), "known_hosts")}, logins.Sharing{})
	defer func() { _ = driver.Close() }()
	machines, err := driver.Open(t.Context(), file.Hosts())
	if err != nil {
		t.Fatal(err)
	}
	if err := machines[0].Err; !errors.Is(err, infra.ErrUnreachable) || !strings.HasPrefix(err.Error(), "unreachable: ") || strings.Contains(err.Error(), closed) {
		t.Errorf("got %v", err)
	}
}

package reach

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infratest"
	"github.com/slipway/slipway/pkg/infradriver"
)

// here runs commands on this machine, and notes whether one had to be cut off.
type here struct {
	infratest.Here
	cutOff error
}

func (h *here) Run(ctx context.Context, cmd infradriver.Command) error {
	err := h.Here.Run(ctx, cmd)
	h.cutOff = ctx.Err()
	return err
}

func listen(t *testing.T) (net.Listener, uint16) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, netip.MustParseAddrPort(listener.Addr().String()).Port()
}

func TestANodeThatIsOnlyCalledEndsWithTheRest(t *testing.T) {
	// The ports are taken, so the script only looks for this program.
	bin := t.TempDir()
	if err := os.Symlink("/bin/false", filepath.Join(bin, "systemd-socket-activate")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", os.Getenv("PATH")+":"+bin)
	_, open := listen(t)
	gone, closed := listen(t)
	_ = gone.Close()

	var caller, called here
	loopback := netip.MustParseAddr("127.0.0.1")
	from, to := &Node{Node: &caller, Address: loopback}, &Node{Node: &called, Address: loopback, Taken: []uint16{open, closed}}
	paths := []*Path{{From: from, To: to, Port: open}, {From: from, To: to, Port: closed}}
	Test(t.Context(), paths)

	if from.Err != nil || to.Err != nil || caller.cutOff != nil || called.cutOff != nil {
		t.Errorf("errors: %v and %v; cut off: %v and %v", from.Err, to.Err, caller.cutOff, called.cutOff)
	}
	if paths[0].Failure != "" || paths[1].Failure == "" {
		t.Errorf("the open port: %q; the closed one: %q", paths[0].Failure, paths[1].Failure)
	}
}

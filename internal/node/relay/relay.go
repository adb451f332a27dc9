// Package relay reaches a node's own ports through a command on it. So no port need be published or
// forwarded, and the Kubernetes API need not be up.
package relay

import (
	"context"
	_ "embed"
	"io"
	"net"

	"github.com/slipway/slipway/internal/drivers/infra"
)

//go:embed relay.sh
var script string

// Dial returns a connection, to the first address that answers, that lasts until either side closes it.
func Dial(node infra.Node, port string, addresses ...string) net.Conn {
	near, far := net.Pipe()
	go func() {
		// A failure shows as the end of the connection.
		_ = node.Run(context.Background(), infra.Command{Argv: append([]string{"bash", "--norc", "-p", "-c", script, "relay", port}, addresses...), Stdin: far, Stdout: far})
		_ = far.Close()
	}()
	return near
}

// Serve passes each connection of a listener on, until that is closed.
func Serve(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			far, err := dial(ctx)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(far, near)
				_ = far.Close()
			}()
			_, _ = io.Copy(near, far) // either end sees a failure as the end of its connection
		}()
	}
}

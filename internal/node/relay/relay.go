// Package relay reaches a node's own ports through a command on it. So no port need be published or
// forwarded, and the Kubernetes API need not be up.
package relay

import (
	"context"
	_ "embed"
	"net"

	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed relay.sh
var script string

// Dial returns a connection, to the first address that answers, that lasts until either side closes it.
func Dial(node infradriver.Node, port string, addresses ...string) net.Conn {
	near, far := net.Pipe()
	go func() {
		// A failure shows as the end of the connection.
		_ = node.Run(context.Background(), infradriver.Command{Argv: append([]string{"bash", "--norc", "-p", "-c", script, "relay", port}, addresses...), Stdin: far, Stdout: far})
		_ = far.Close()
	}()
	return near
}

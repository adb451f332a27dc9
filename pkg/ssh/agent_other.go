//go:build !windows

package ssh

import (
	"context"
	"net"
)

// defaultAgent is where the agent listens when SSH_AUTH_SOCK is not set.
const defaultAgent = ""

func dialAgent(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

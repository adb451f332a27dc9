package ssh

import (
	"context"
	"net"
	"path/filepath"
	"strings"

	"github.com/Microsoft/go-winio"
)

// defaultAgent is where the agent listens when SSH_AUTH_SOCK is not set.
const defaultAgent = `\\.\pipe\openssh-ssh-agent`

func dialAgent(ctx context.Context, path string) (net.Conn, error) {
	if path = filepath.FromSlash(path); strings.HasPrefix(path, `\\.\pipe\`) {
		return winio.DialPipeContext(ctx, path)
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	gossh "golang.org/x/crypto/ssh"
)

// DialTCP connects from the host to an address, HOST:PORT, which the host resolves.
func (c *Client) DialTCP(ctx context.Context, address string) (net.Conn, error) {
	return c.link.dialTCP(ctx, address)
}

func (l *link) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not HOST:PORT: %w", address, err)
	}
	tunnel, err := l.openTunnel(ctx, address)
	if errors.Is(err, errLost) {
		tunnel, err = l.openTunnel(ctx, address)
	}
	var refusal *gossh.OpenChannelError
	switch {
	case errors.As(err, &refusal) && refusal.Reason == gossh.Prohibited:
		return nil, fmt.Errorf("%w by %s: see AllowTcpForwarding and PermitOpen in its sshd_config", ErrForwardingRefused, l.hop.address())
	case err != nil:
		return nil, fmt.Errorf("connect from %s to %s: %w", l.hop.host, address, err)
	}
	return tunnel, nil
}

func (l *link) openTunnel(ctx context.Context, address string) (net.Conn, error) {
	conns, err := l.connections(ctx)
	if err != nil {
		return nil, err
	}
	// The limit is longer than a dead connection takes to be noticed.
	ctx, cancel := context.WithTimeoutCause(ctx, (maxSilentIntervals+2)*keepAliveInterval, errors.New("no answer"))
	defer cancel()
	channel, err := openChannel(ctx, conns[0], func() (net.Conn, error) { return conns[0].client.Dial("tcp", address) })
	if err != nil {
		return nil, err
	}
	// A channel has no deadlines, and closing it frees a reader only when the server agrees.
	near, far := net.Pipe()
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // the other side sees the end either way
		to.Close()
	}
	go relay(far, channel)
	go relay(channel, far)
	return near, nil
}

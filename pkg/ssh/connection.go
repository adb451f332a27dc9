package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	gossh "golang.org/x/crypto/ssh"
)

const (
	keepAliveInterval = 5 * time.Second
	// maxSilentIntervals is how many may pass without a byte from the peer.
	maxSilentIntervals = 5
)

var errLost = errors.New("the connection was lost")

// watchedConn notes whether anything arrives, and whether the peer has hung up.
type watchedConn struct {
	net.Conn
	heard, broken, closed atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, c.note(err)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.note(err)
}

func (c *watchedConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

func (c *watchedConn) note(err error) error {
	if err != nil && !c.closed.Load() {
		c.broken.Store(true)
	}
	return err
}

// connection is one login.
type connection struct {
	client *gossh.Client
	// alive ends with the connection, and lost is then its cause.
	alive context.Context
	lost  error
	end   func()
	// password is the one that the login used, if any.
	password string
}

func newConnection(client *gossh.Client, wire *watchedConn, h *hop, password string) *connection {
	alive, cancel := context.WithCancelCause(context.Background())
	c := &connection{client: client, alive: alive, password: password, lost: fmt.Errorf("%s is %w: %w", h.address(), ErrUnreachable, errLost)}
	c.end = func() {
		cancel(c.lost)
		wire.Close()
	}
	go func() {
		_ = client.Wait() // why it ended makes no difference
		c.end()
	}()
	ticker := time.NewTicker(keepAliveInterval)
	go func() {
		defer ticker.Stop()
		c.keepAlive(wire, ticker.C)
	}()
	return c
}

// keepAlive ends a silent connection. Any byte counts as an answer, because on a slow line the
// request waits behind an upload.
func (c *connection) keepAlive(wire *watchedConn, ticks <-chan time.Time) {
	for silent := 0; silent < maxSilentIntervals; {
		select {
		case <-c.alive.Done():
			return
		case <-ticks:
		}
		if silent++; wire.heard.Swap(false) {
			silent = 0
		} else if silent == 1 {
			go func() { _, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) }()
		}
	}
	c.end()
}

// openChannel waits for open, and closes what it yields if that comes too late. A failure other
// than the server's refusal ends the connection.
func openChannel[T interface{ Close() error }](ctx context.Context, c *connection, open func() (T, error)) (T, error) {
	opening := begin(open)
	channel, err := opening.wait(ctx)
	var refusal *gossh.OpenChannelError
	switch {
	case err == nil || errors.As(err, &refusal):
		return channel, err
	case ctx.Err() == nil:
		c.end()
		return channel, c.lost
	}
	go func() {
		if <-opening.done; opening.err == nil {
			opening.value.Close()
		}
	}()
	return channel, context.Cause(ctx)
}

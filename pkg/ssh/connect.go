package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	gossh "golang.org/x/crypto/ssh"
)

const (
	connectTimeout  = 10 * time.Second
	greetingTimeout = 20 * time.Second
	loginTimeout    = time.Minute
	// startupPatience is how long a server that hangs up at once, as at MaxStartups, is tried.
	startupPatience = 30 * time.Second
)

// The ends of a handshake after which another is worth making.
var (
	errHungUp      = errors.New("the server hung up before the login, as it does at MaxStartups or after failed logins")
	errOtherKey    = errors.New("another host key may be the pinned one")
	errOutOfTries  = errors.New("the server allows no more tries on this connection")
	errUserTooSlow = errors.New("the server hung up while the user was asked")
)

// connector makes one connection, in as many handshakes as that takes.
type connector struct {
	dialer *Dialer
	hop    *hop
	via    *link
	login  *login
	pins   pinCheck
}

func (d *Dialer) connect(ctx context.Context, h *hop, via *link) (*connection, error) {
	c := &connector{dialer: d, hop: h, via: via, login: d.newLogin(ctx, h), pins: pinCheck{hop: h}}
	delay := backoff{next: 100 * time.Millisecond, longest: 2 * time.Second}
	giveUp, restarted := time.Now().Add(startupPatience), false
	for {
		conn, err := c.handshake(ctx)
		switch {
		case err == nil:
			d.logf("connected to %s with %s", h, strings.Join(c.login.tried[max(len(c.login.tried)-1, 0):], ""))
			return conn, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, errOtherKey), errors.Is(err, errOutOfTries):
		case errors.Is(err, errUserTooSlow) && !restarted:
			c.login, restarted = d.newLogin(ctx, h), true
		case errors.Is(err, errHungUp) && time.Now().Before(giveUp):
			d.logf("%s hung up before the login; trying again", h.address())
			if err := delay.pause(ctx); err != nil {
				return nil, err
			}
		default:
			return nil, err
		}
	}
}

func (c *connector) unreachable(err error) error {
	return fmt.Errorf("%s is %w: %w", c.hop.address(), ErrUnreachable, err)
}

func (c *connector) open(ctx context.Context) (net.Conn, error) {
	if c.via == nil {
		conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", c.hop.address())
		if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Addr != nil && failed.Addr.String() == c.hop.address() {
			err = failed.Err // which does not name the address again
		}
		if err != nil {
			return nil, c.unreachable(err)
		}
		return conn, nil
	}
	if _, err := c.via.connections(ctx); err != nil {
		return nil, fmt.Errorf("bastion: %w", err)
	}
	conn, err := c.via.dialTCP(ctx, c.hop.address())
	if err != nil {
		return nil, c.unreachable(err)
	}
	return conn, nil
}

func (c *connector) hostKeyAlgorithms() ([]string, error) {
	if len(c.hop.pins) == 0 {
		return c.dialer.knownHosts.algorithms(c.hop)
	}
	if algorithms := c.pins.algorithms(); len(algorithms) > 0 {
		return algorithms, nil
	}
	return nil, c.pins.mismatch()
}

func (c *connector) checkHostKey(ctx context.Context, key gossh.PublicKey) error {
	if len(c.hop.pins) == 0 {
		return c.dialer.knownHosts.check(ctx, c.hop, key)
	}
	if !c.pins.matches(key) {
		return errOtherKey
	}
	return nil
}

func (c *connector) handshake(ctx context.Context) (*connection, error) {
	algorithms, err := c.hostKeyAlgorithms()
	if err != nil {
		return nil, err
	}
	raw, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	wire := &watchedConn{Conn: raw}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	keep := context.AfterFunc(ctx, func() { wire.Close() })
	deadline := time.AfterFunc(greetingTimeout, func() { cancel(c.unreachable(errors.New("its SSH server does not answer"))) })
	defer deadline.Stop()

	var offered, brokeWhileAsking bool
	c.login.waitForUser = func(ask func()) {
		deadline.Stop()
		ask()
		brokeWhileAsking = wire.broken.Load()
		deadline.Reset(loginTimeout)
	}
	conn, channels, requests, err := gossh.NewClientConn(wire, c.hop.address(), &gossh.ClientConfig{
		User:              c.hop.user,
		HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key gossh.PublicKey) error {
			if ctx.Err() != nil {
				return errors.New("the host changed its key in mid-connection")
			}
			return c.checkHostKey(ctx, key)
		},
		AuthCallback: func(state *gossh.ClientAuthContext) (gossh.AuthMethod, error) {
			if wire.broken.Load() {
				return nil, errors.New("the server hung up during the login")
			}
			offered = true
			deadline.Reset(loginTimeout)
			return c.login.next(ctx, state)
		},
	})
	if err == nil && keep() {
		if c.login.lastKey != "" && !c.login.passwordTried {
			c.dialer.lastGoodKey.Store(&c.login.lastKey)
		}
		return newConnection(gossh.NewClient(conn, channels, requests), wire, c.hop, c.login.password), nil
	}

	var mismatch *gossh.AlgorithmNegotiationError
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, ErrAuthentication), errors.Is(err, ErrHostKey), errors.Is(err, errOtherKey):
		return nil, errors.Unwrap(err) // without the library's "handshake failed"
	case errors.As(err, &mismatch) && len(c.pins.seen) > 0:
		return nil, c.pins.mismatch()
	case brokeWhileAsking:
		return nil, c.unreachable(errUserTooSlow)
	case offered && strings.Contains(strings.ToLower(err.Error()), "too many authentication failures"):
		if !c.login.hasMore() {
			return nil, c.login.failure()
		}
		return nil, errOutOfTries
	case offered && strings.Contains(err.Error(), "ssh: disconnect"):
		c.login.problems = append(c.login.problems, errors.Unwrap(err))
		return nil, c.login.failure()
	case !offered && mismatch == nil && wire.broken.Load():
		return nil, c.unreachable(errHungUp)
	}
	return nil, c.unreachable(err)
}

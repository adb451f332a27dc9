package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// sessionPatience is how long no session may have opened before a further connection is made.
	sessionPatience = time.Second
	maxConnections  = 16
)

// link is the way to one hop: one connection, made again when it is lost, and further ones only
// while the server allows too few sessions on each.
type link struct {
	dialer *Dialer
	hop    *hop
	via    *link
	alive  context.Context
	cancel context.CancelCauseFunc

	mu         sync.Mutex
	open       []*connection
	connecting *future[*connection]
	// rejected is a failed login, which is never repeated.
	rejected error

	// inUse counts the sessions that are open, and progress the sessions and connections ever opened.
	inUse, progress atomic.Int64
}

func (d *Dialer) newLink(h *hop, via *link) *link {
	l := &link{dialer: d, hop: h, via: via}
	l.alive, l.cancel = context.WithCancelCause(d.alive)
	return l
}

func (l *link) close() { l.cancel(net.ErrClosed) }

// connections returns at least one.
func (l *link) connections(ctx context.Context) ([]*connection, error) {
	return l.moreThan(ctx, 0)
}

// moreThan makes a connection unless there are more than n. Concurrent callers share it.
func (l *link) moreThan(ctx context.Context, n int) ([]*connection, error) {
	if err := context.Cause(l.alive); err != nil {
		return nil, err
	}
	l.mu.Lock()
	l.open = slices.DeleteFunc(l.open, func(c *connection) bool { return c.alive.Err() != nil })
	open, rejected := slices.Clone(l.open), l.rejected
	if len(open) <= n && rejected == nil && l.connecting == nil {
		l.connecting = begin(l.connect)
	}
	connecting := l.connecting
	l.mu.Unlock()
	if len(open) > n {
		return open, nil
	}
	if rejected != nil {
		return nil, rejected
	}
	conn, err := connecting.wait(ctx)
	if err != nil {
		return nil, err
	}
	return append(open, conn), nil
}

func (l *link) connect() (*connection, error) {
	conn, err := l.dialer.connect(l.alive, l.hop, l.via)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connecting = nil
	if errors.Is(err, ErrAuthentication) {
		l.rejected = err
	}
	if err != nil {
		return nil, err
	}
	context.AfterFunc(l.alive, conn.end)
	l.open = append(l.open, conn)
	l.progress.Add(1)
	return conn, nil
}

// newSession waits until the server allows one.
func (l *link) newSession(ctx context.Context) (*session, error) {
	delay := backoff{next: 10 * time.Millisecond, longest: 200 * time.Millisecond}
	var since time.Time
	for seen := int64(-1); ; {
		conns, err := l.connections(ctx)
		if err != nil {
			return nil, err
		}
		for _, conn := range conns {
			opened, err := openChannel(ctx, conn, conn.client.NewSession)
			if err == nil {
				l.inUse.Add(1)
				l.progress.Add(1)
				return newSession(opened, conn, func() { l.inUse.Add(-1) })
			}
			if ctx.Err() != nil || errors.Is(err, errLost) {
				return nil, err
			}
		}
		if now := l.progress.Load(); now != seen {
			seen, since = now, time.Now()
		}
		switch waited, idle := time.Since(since), l.inUse.Load() == 0; {
		case idle && len(conns) > 1 && waited > sessionPatience:
			return nil, fmt.Errorf("%s refuses to run commands: see MaxSessions in its sshd_config", l.hop)
		case len(conns) < maxConnections && waited > sessionPatience:
			l.dialer.logf("%s allows no more sessions; making connection %d", l.hop, len(conns)+1)
			_, err = l.moreThan(ctx, len(conns))
		default:
			err = delay.pause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// Package logins keeps the connections to SSH hosts for the length of one command.
package logins

import (
	"context"
	"reflect"
	"sync"

	"github.com/slipway/slipway/pkg/ssh"
)

// Pool spares a host that is opened again a second login.
type Pool struct {
	dialer *ssh.Dialer

	mutex  sync.Mutex
	byHost map[string][]login
}

type login struct {
	target ssh.Target
	client *ssh.Client
}

// NewPool returns a Pool that several drivers can share. The caller closes it.
func NewPool(opts ssh.Options) *Pool {
	return &Pool{dialer: ssh.NewDialer(opts), byHost: map[string][]login{}}
}

// To returns the client for a target, logging in if there is none yet.
func (p *Pool) To(ctx context.Context, target ssh.Target) (*ssh.Client, error) {
	p.mutex.Lock()
	earlier := p.byHost[target.Host]
	p.mutex.Unlock()
	for _, each := range earlier {
		if reflect.DeepEqual(each.target, target) {
			return each.client, nil
		}
	}
	client, err := p.dialer.Dial(ctx, target)
	if err == nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.byHost[target.Host] = append(p.byHost[target.Host], login{target, client})
	}
	return client, err
}

// Close ends every connection.
func (p *Pool) Close() error { return p.dialer.Close() }

// Sharing ties a driver to the others of its command, and to those of earlier runs.
type Sharing struct {
	// Pool, if set, reaches the SSH hosts with options of its own, and outlives the driver.
	Pool *Pool
	// Series, if set, names runs that a lock lets work only one after another. It needs InCharge. Once that
	// is true, the run's next command on a node first ends those that an earlier run has left there.
	Series   string
	InCharge func() bool
	// Waiting, if set, is told what such a command waits for.
	Waiting func(message string)
}

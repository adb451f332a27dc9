package ssh

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	gossh "golang.org/x/crypto/ssh"
)

var errCannotAsk = errors.New("there is no terminal to ask on")

// Dialer connects to hosts. Its connections to bastions, its keys and the user's answers are
// shared among them. Its methods may be called concurrently.
type Dialer struct {
	options    Options
	home       string
	config     func() ([]directive, error)
	knownHosts *knownHosts
	id         string
	alive      context.Context
	cancel     context.CancelCauseFunc

	agents      memo[string, []identity]
	keyFiles    memo[keyFile, identity]
	unlocked    memo[keyFile, gossh.Signer]
	answers     memo[string, string]
	lastGoodKey atomic.Pointer[string]
	asking      sync.Mutex

	mu       sync.Mutex
	bastions []*link
}

// NewDialer returns a Dialer, which reads no file until the first Dial.
func NewDialer(options Options) *Dialer {
	home, err := os.UserHomeDir()
	if err != nil {
		// Nothing is found there, whereas an empty name would mean the working folder.
		home = filepath.FromSlash("/nonexistent")
	}
	options.ConfigFile = expandHome(cmp.Or(options.ConfigFile, "~/.ssh/config"), home)
	d := &Dialer{options: options, home: home, id: rand.Text()[:10]}
	d.alive, d.cancel = context.WithCancelCause(context.Background())
	d.config = sync.OnceValues(func() ([]directive, error) { return readConfig(options.ConfigFile, home, 0) })
	d.knownHosts = &knownHosts{
		file: expandHome(options.KnownHosts, home), readOnly: options.ReadOnly, logf: d.logf,
		accepted: map[string]gossh.PublicKey{},
	}
	return d
}

// Dial logs in to a host and, unless the user is root, makes sure that sudo works. ctx bounds only
// that; the Client lasts until it or the Dialer is closed.
func (d *Dialer) Dial(ctx context.Context, target Target) (*Client, error) {
	hops, err := d.route(target, "root", 0)
	if err != nil {
		return nil, err
	}
	host := hops[len(hops)-1]
	client := &Client{
		link:         d.newLink(host, d.bastionChain(hops[:len(hops)-1])),
		sudoPassword: cmp.Or(target.SudoPassword, target.Password),
		pairing:      make(chan struct{}, 1),
	}
	_, err = client.link.connections(ctx)
	if err == nil && host.user != "root" {
		err = client.Run(ctx, Command{Argv: []string{"true"}})
	}
	if err != nil {
		client.link.close()
		return nil, err
	}
	return client, nil
}

// bastionChain returns the shared link to the last of hops, or nil if there are none.
func (d *Dialer) bastionChain(hops []*hop) *link {
	d.mu.Lock()
	defer d.mu.Unlock()
	var via *link
	for _, h := range hops {
		i := slices.IndexFunc(d.bastions, func(known *link) bool { return known.via == via && reflect.DeepEqual(known.hop, h) })
		if i < 0 {
			i, d.bastions = len(d.bastions), append(d.bastions, d.newLink(h, via))
		}
		via = d.bastions[i]
	}
	return via
}

// Close ends every connection, those of the Clients too.
func (d *Dialer) Close() error {
	d.cancel(net.ErrClosed)
	return nil
}

func (d *Dialer) ask(question string) (string, error) {
	if d.options.Prompt == nil {
		return "", errCannotAsk
	}
	d.asking.Lock()
	defer d.asking.Unlock()
	if err := context.Cause(d.alive); err != nil {
		return "", err
	}
	return d.options.Prompt(question)
}

func (d *Dialer) askOnce(ctx context.Context, question string) (string, error) {
	return d.answers.get(ctx, question, func() (string, error) { return d.ask(question) })
}

func (d *Dialer) logf(format string, args ...any) {
	if d.options.Log != nil {
		d.options.Log(fmt.Sprintf(format, args...))
	}
}

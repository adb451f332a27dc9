package lock

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed hold.sh
var holdScript string

const (
	heartbeat = 5 * time.Second
	// silence is shorter than the node's own limit, so a run gives up before another can get in.
	silence = 30 * time.Second
)

// Masters is the cluster's lock: one on each master that can be reached.
type Masters struct {
	needsMajority bool
	lose          func(error)
	holder        string

	mutex sync.Mutex
	// held has each master that counts towards the majority, and its lock or nil.
	held map[*infradriver.Machine]*hold
}

// NewMasters returns a lock that holds nothing yet. It calls lose if it loses a needed majority.
func NewMasters(needsMajority bool, lose func(error)) *Masters {
	return &Masters{needsMajority: needsMajority, lose: lose, holder: holder(), held: map[*infradriver.Machine]*hold{}}
}

// Acquire locks the running masters among machines, in an order that is the same for everyone.
// One that cannot be locked is marked unreachable, for the caller to judge.
func (m *Masters) Acquire(ctx context.Context, machines []*infradriver.Machine) error {
	masters := slices.DeleteFunc(slices.Clone(machines), func(machine *infradriver.Machine) bool {
		return !machine.Host.IsMaster() || machine.State != infradriver.Running
	})
	slices.SortFunc(masters, func(a, b *infradriver.Machine) int {
		return cmp.Or(cmp.Compare(a.Host.Address, b.Host.Address), cmp.Compare(a.Host.Port, b.Host.Port), cmp.Compare(a.Host.Name, b.Host.Name))
	})
	for _, master := range masters {
		var taken *hold
		var err error
		if master.Node != nil {
			taken, err = take(ctx, master.Node, m.holder)
		}
		if held := (*HeldError)(nil); errors.As(err, &held) || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		} else if err != nil {
			master.Node, master.Err = nil, fmt.Errorf("%w: take the lock: %w", infradriver.ErrUnreachable, err)
		}
		m.mutex.Lock()
		m.held[master] = taken
		m.mutex.Unlock()
		if taken != nil {
			go m.watch(master, taken)
		}
	}
	return m.checkMajority()
}

func (m *Masters) watch(master *infradriver.Machine, taken *hold) {
	<-taken.ended
	m.mutex.Lock()
	wanted := m.held[master] == taken
	if wanted {
		m.held[master] = nil
	}
	m.mutex.Unlock()
	if wanted && m.checkMajority() != nil {
		m.lose(fmt.Errorf("the cluster's lock on %s was lost", master.Host.Name))
	}
}

func (m *Masters) checkMajority() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var missing []string
	for master, taken := range m.held {
		if taken == nil {
			missing = append(missing, fmt.Sprintf("\n- %s: %v", master.Host.Name, master.Err))
		}
	}
	if !m.needsMajority || 2*len(missing) < len(m.held) || len(m.held) == 0 {
		return nil
	}
	slices.Sort(missing)
	return fmt.Errorf("a change needs the lock on most masters, and %d of %d cannot be reached:%s", len(missing), len(m.held), strings.Join(missing, ""))
}

// Forget stops counting machines that are about to be destroyed. Their locks last until then.
func (m *Masters) Forget(machines []*infradriver.Machine) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, machine := range machines {
		if taken := m.held[machine]; taken != nil {
			time.AfterFunc(time.Minute, taken.release)
		}
		delete(m.held, machine)
	}
}

// Release gives every lock up.
func (m *Masters) Release() {
	m.mutex.Lock()
	held := m.held
	m.held = map[*infradriver.Machine]*hold{}
	m.mutex.Unlock()
	var releasing sync.WaitGroup
	for _, taken := range held {
		if taken != nil {
			releasing.Go(taken.release)
		}
	}
	releasing.Wait()
}

// hold is the lock on one master: a command that lives as long as it is fed.
type hold struct {
	input io.Closer
	// ended is closed when the lock can no longer be relied on.
	ended chan struct{}
}

func take(ctx context.Context, node infradriver.Node, holder string) (*hold, error) {
	// The lock outlives a cancelled run for as long as that takes to clean up.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	stdin, feed := io.Pipe()
	answers, stdout := io.Pipe()
	go func() {
		cmd := infradriver.Script("hold-lock", holdScript, holder)
		cmd.Stdin, cmd.Stdout = stdin, stdout
		stdout.CloseWithError(node.Run(life, cmd))
	}()
	taken := &hold{input: feed, ended: make(chan struct{})}
	finish := func() {
		end()
		_, _ = feed.Close(), answers.Close()
	}
	deadline := time.AfterFunc(silence, finish)
	stopWaiting := context.AfterFunc(ctx, finish)

	lines := bufio.NewScanner(answers)
	lines.Scan()
	stopWaiting()
	if first := lines.Text(); first != "locked" {
		deadline.Stop()
		finish()
		if other, held := strings.CutPrefix(first, "held"); held {
			return nil, &HeldError{other}
		}
		return nil, cmp.Or(lines.Err(), errors.New("the node did not answer"))
	}
	go func() {
		for deadline.Reset(silence); lines.Scan(); {
			deadline.Reset(silence)
		}
		deadline.Stop()
		finish()
		close(taken.ended)
	}()
	go func() {
		for {
			select {
			case <-taken.ended:
				return
			case <-time.After(heartbeat):
				_, _ = feed.Write([]byte(".")) // a failure shows as silence
			}
		}
	}()
	return taken, nil
}

func (h *hold) release() {
	_ = h.input.Close()
	select {
	case <-h.ended:
	case <-time.After(3 * time.Second): // without heartbeats it ends by itself
	}
}

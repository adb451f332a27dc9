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

	"k8s.io/apimachinery/pkg/util/wait"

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
	// lacking has each master that counts towards the majority: nil if it is locked, or why not.
	lacking map[string]error
	holds   []*hold
}

// NewMasters returns a lock that holds nothing yet. It calls lose if it loses a needed majority.
func NewMasters(needsMajority bool, lose func(error)) *Masters {
	return &Masters{needsMajority: needsMajority, lose: lose, holder: holder(), lacking: map[string]error{}}
}

// Acquire locks the running masters among machines, in an order that is the same for everyone.
// One that cannot be locked is marked unreachable, and the caller decides whether to go on.
func (m *Masters) Acquire(ctx context.Context, machines []*infradriver.Machine) error {
	masters := slices.DeleteFunc(slices.Clone(machines), func(machine *infradriver.Machine) bool {
		return !machine.Host.IsMaster() || machine.State != infradriver.Running
	})
	slices.SortFunc(masters, func(a, b *infradriver.Machine) int {
		return cmp.Or(cmp.Compare(a.Host.Address, b.Host.Address), cmp.Compare(a.Host.Port, b.Host.Port), cmp.Compare(a.Host.Name, b.Host.Name))
	})
	for _, master := range masters {
		if m.holding(master) {
			continue
		} else if master.Node == nil {
			m.count(master, nil, cmp.Or(master.Err, infradriver.ErrUnreachable))
			continue
		}
		taken, err := take(ctx, master.Node, m.holder)
		m.count(master, taken, err)
		if held := (*HeldError)(nil); errors.As(err, &held) || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		} else if err != nil {
			master.Node, master.Err = nil, fmt.Errorf("%w: take the lock: %w", infradriver.ErrUnreachable, err)
		}
	}
	return m.checkMajority()
}

// identity is the same for a machine however often it is opened, and whatever a Clusterfile calls it.
func identity(machine *infradriver.Machine) string {
	host := machine.Host
	if host.Address != "" {
		host.Name = ""
	}
	return host.String()
}

func (m *Masters) holding(master *infradriver.Machine) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	reason, counted := m.lacking[identity(master)]
	return counted && reason == nil
}

// count adds a master, with its lock or the reason why there is none.
func (m *Masters) count(master *infradriver.Machine, taken *hold, reason error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.lacking[identity(master)] = reason
	if taken != nil {
		m.holds = append(m.holds, taken)
		go m.watch(master, taken)
	}
}

func (m *Masters) watch(master *infradriver.Machine, taken *hold) {
	<-taken.ended
	m.mutex.Lock()
	_, wanted := m.lacking[identity(master)]
	if wanted {
		m.lacking[identity(master)] = errors.New("its lock was lost")
	}
	m.mutex.Unlock()
	if wanted && m.checkMajority() != nil {
		m.lose(fmt.Errorf("the cluster's lock on %s was lost", master.Host))
	}
}

func (m *Masters) checkMajority() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var missing []string
	for master, reason := range m.lacking {
		if reason != nil {
			missing = append(missing, fmt.Sprintf("\n- %s: %v", master, reason))
		}
	}
	if !m.needsMajority || 2*len(missing) < len(m.lacking) || len(m.lacking) == 0 {
		return nil
	}
	slices.Sort(missing)
	return fmt.Errorf("a change needs the lock on most masters, and %d of %d cannot be reached:%s\n"+
		"if they are gone for good, `slipway restore --from MASTER` goes on with one that is left", len(missing), len(m.lacking), strings.Join(missing, ""))
}

// Forget stops counting machines that are about to be destroyed or restarted. Their locks last until then,
// or until Release.
func (m *Masters) Forget(machines []*infradriver.Machine) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, machine := range machines {
		delete(m.lacking, identity(machine))
	}
}

// Release gives every lock up.
func (m *Masters) Release() {
	m.mutex.Lock()
	holds := m.holds
	m.holds = nil
	clear(m.lacking)
	m.mutex.Unlock()
	var releasing sync.WaitGroup
	for _, taken := range holds {
		releasing.Go(taken.release)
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
		cmd.Stdin, cmd.Stdout, cmd.Independent = stdin, stdout, true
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
	for lines.Scan() && lines.Text() == "waiting" {
		deadline.Reset(silence)
	}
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
	go wait.Until(func() {
		_, _ = feed.Write([]byte(".")) // a failure shows as silence
	}, heartbeat, taken.ended)
	return taken, nil
}

func (h *hold) release() {
	_ = h.input.Close()
	select {
	case <-h.ended:
	case <-time.After(3 * time.Second): // without heartbeats it ends by itself
	}
}

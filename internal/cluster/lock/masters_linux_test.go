package lock

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// shellNode runs hold.sh here, with the lock in a temporary folder.
type shellNode struct {
	infradriver.Node
	lock    string
	env     []string
	started chan *os.Process
	// onLocked, if set, is called between the node's first answer and its delivery.
	onLocked func()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (n *shellNode) Run(ctx context.Context, cmd infradriver.Command) error {
	const setting = "lock=/run/slipway.lock"
	argv := slices.Clone(cmd.Argv)
	if !strings.Contains(argv[2], setting) {
		return errors.New("hold.sh no longer sets " + setting)
	}
	argv[2] = strings.Replace(argv[2], setting, "lock="+n.lock, 1)
	shell := exec.CommandContext(ctx, argv[0], argv[1:]...)
	shell.Env = n.env
	shell.Stdout = writerFunc(func(p []byte) (int, error) {
		if n.onLocked != nil {
			defer n.onLocked()
		}
		return cmd.Stdout.Write(p)
	})
	stdin, err := shell.StdinPipe()
	if err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return err
	}
	n.started <- shell.Process
	go func() {
		_, _ = io.Copy(stdin, cmd.Stdin)
		_ = stdin.Close()
	}()
	return shell.Wait()
}

// site has the nodes of a cluster, by name.
type site map[string]*shellNode

func newSite(t *testing.T, names ...string) site {
	nodes, dir := site{}, t.TempDir()
	for _, name := range names {
		nodes[name] = &shellNode{lock: filepath.Join(dir, name), started: make(chan *os.Process, 8)}
	}
	return nodes
}

// open returns one run's view of the masters.
func (s site) open(names ...string) []*infradriver.Machine {
	var machines []*infradriver.Machine
	for _, name := range names {
		machine := &infradriver.Machine{Host: clusterfile.Host{Name: name, Roles: []clusterfile.Role{clusterfile.RoleMaster}}, State: infradriver.Running}
		if node := s[name]; node != nil {
			machine.Node = node
		} else {
			machine.Err = errors.New("no route to it")
		}
		machines = append(machines, machine)
	}
	return machines
}

func (s site) locked(name string) bool {
	_, err := os.Stat(s[name].lock)
	return err == nil
}

// kill ends the oldest holder on a node, with no chance to clean up.
func (s site) kill(t *testing.T, name string) {
	t.Helper()
	check(t, (<-s[name].started).Signal(syscall.SIGKILL))
}

func newLock(t *testing.T, needsMajority bool) (*Masters, chan error) {
	lost := make(chan error, 8)
	lock := NewMasters(needsMajority, func(err error) { lost <- err })
	t.Cleanup(lock.Release)
	return lock, lost
}

func TestAHeldLockNamesItsHolderUntilReleased(t *testing.T) {
	t.Parallel()
	nodes := newSite(t, "a", "b")
	first, lost := newLock(t, true)
	first.holder = `ops@laptop $(false) "100%s"`
	check(t, first.Acquire(t.Context(), nodes.open("a", "b")))

	second, _ := newLock(t, true)
	err := second.Acquire(t.Context(), nodes.open("b", "a"))
	if held, ok := errors.AsType[*HeldError](err); !ok || !strings.Contains(held.Error(), first.holder) {
		t.Fatalf("got %v, want the first holder", err)
	}
	if len(nodes["b"].started) != 1 {
		t.Error("the second run did not start with the same master as the first")
	}

	first.Release()
	if nodes.locked("a") || nodes.locked("b") || len(lost) > 0 {
		t.Errorf("after Release: a %t, b %t, losses %d", nodes.locked("a"), nodes.locked("b"), len(lost))
	}
	check(t, second.Acquire(t.Context(), nodes.open("b", "a")))
}

func TestTheLockDiesWithItsHolder(t *testing.T) {
	t.Parallel()
	nodes := newSite(t, "a")
	first, lost := newLock(t, true)
	check(t, first.Acquire(t.Context(), nodes.open("a")))
	nodes.kill(t, "a")
	if err := <-lost; !strings.Contains(err.Error(), "on a was lost") {
		t.Errorf("got %v", err)
	}
	second, _ := newLock(t, true)
	check(t, second.Acquire(t.Context(), nodes.open("a")))
}

func TestTheLockOfASilentHolderIsWaitedFor(t *testing.T) {
	t.Parallel()
	nodes := newSite(t, "a")
	cutOff := flock.New(nodes["a"].lock)
	check(t, cutOff.Lock())
	check(t, os.Chtimes(cutOff.Path(), time.Time{}, time.Now().Add(-silence)))
	nodes["a"].onLocked = func() { _ = cutOff.Unlock() }
	next, _ := newLock(t, true)
	check(t, next.Acquire(t.Context(), nodes.open("a")))
}

func TestOnlyALostMajorityEndsTheRun(t *testing.T) {
	t.Parallel()
	nodes := newSite(t, "a", "b", "c")
	lock, lost := newLock(t, true)
	check(t, lock.Acquire(t.Context(), nodes.open("a", "b", "c")))
	nodes.kill(t, "a")
	<-lock.holds[0].ended
	check(t, lock.checkMajority())

	nodes.kill(t, "b")
	<-lost
	if err := lock.checkMajority(); err == nil || !strings.Contains(err.Error(), "2 of 3") || !strings.Contains(err.Error(), "b: its lock was lost") {
		t.Errorf("got %v", err)
	}
}

func TestAcquireCountsUnreachableMasters(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reachable, masters []string
		needsMajority      bool
		refusal            string
	}{
		"two of three":    {[]string{"a", "b"}, []string{"a", "b", "c"}, true, ""},
		"one of two":      {[]string{"a"}, []string{"a", "b"}, true, "1 of 2 cannot be reached:\n- b: no route to it"},
		"none, for reset": {nil, []string{"a", "b"}, false, ""},
		"no master yet":   {nil, nil, true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			nodes := newSite(t, test.reachable...)
			lock, _ := newLock(t, test.needsMajority)
			err := lock.Acquire(t.Context(), nodes.open(test.masters...))
			if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
				t.Errorf("got %v, want %q", err, test.refusal)
			}
		})
	}
}

func TestWorkersAndStoppedMastersAreNotLocked(t *testing.T) {
	nodes := newSite(t, "worker", "stopped")
	machines := nodes.open("worker", "stopped")
	machines[0].Host.Roles, machines[1].State = []clusterfile.Role{clusterfile.RoleNode}, infradriver.Stopped
	lock, _ := newLock(t, true)
	check(t, lock.Acquire(t.Context(), machines))
	if nodes.locked("worker") || nodes.locked("stopped") {
		t.Error("a lock was taken")
	}
}

func TestANodeWithoutFlockIsNotCalledLocked(t *testing.T) {
	nodes := newSite(t, "a")
	nodes["a"].env = []string{"PATH=" + t.TempDir()}
	machines := nodes.open("a")
	lock, _ := newLock(t, false)
	check(t, lock.Acquire(t.Context(), machines))
	if !errors.Is(machines[0].Err, infradriver.ErrUnreachable) || machines[0].Node != nil {
		t.Errorf("the machine's error is %v", machines[0].Err)
	}
}

func TestAForgottenMasterIsNoLossAndIsStillReleased(t *testing.T) {
	t.Parallel()
	nodes := newSite(t, "destroyed", "survivor")
	machines := nodes.open("destroyed", "survivor")
	lock, lost := newLock(t, true)
	check(t, lock.Acquire(t.Context(), machines))
	lock.Forget(machines)
	nodes.kill(t, "destroyed")
	<-lock.holds[0].ended
	if !nodes.locked("survivor") {
		t.Error("the lock ended before the machine")
	}
	lock.Release()
	if nodes.locked("survivor") || len(lost) > 0 {
		t.Errorf("after Release: locked %t, losses %d", nodes.locked("survivor"), len(lost))
	}
}

func TestTheLockOutlivesACancelledRunUntilRelease(t *testing.T) {
	nodes := newSite(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	lock, _ := newLock(t, true)
	check(t, lock.Acquire(ctx, nodes.open("a")))
	cancel()
	if _, err := lock.holds[0].input.(io.Writer).Write([]byte(".")); err != nil || !nodes.locked("a") {
		t.Errorf("the lock ended with the context: %v", err)
	}
}

func TestARunCancelledWhileLockingLeavesNoLock(t *testing.T) {
	nodes := newSite(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	nodes["a"].onLocked = cancel
	lock, _ := newLock(t, true)
	if err := lock.Acquire(ctx, nodes.open("a")); err != nil && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	lock.Release()
	next, _ := newLock(t, true)
	check(t, next.Acquire(t.Context(), nodes.open("a")))
}

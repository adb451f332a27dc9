package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	stopTimeout = 10 * time.Second
	// drainTimeout is how long a stopped command's last output is waited for.
	drainTimeout = time.Second
)

// Run runs a command as root, in /, with LC_ALL=C, umask 022 and the sbin folders on the PATH. Only
// the login shell reads start-up files, and what they print is dropped.
//
// Run returns when the command has ended and its output is closed, whether or not Stdin has ended. A
// non-zero exit is an [*ExitError]. Cancelling ctx stops the command and its children, and so does
// an error from one of the streams. Stdout and Stderr may be the same writer.
func (c *Client) Run(ctx context.Context, cmd Command) error {
	if len(cmd.Argv) == 0 {
		return errors.New("the command is empty")
	}
	if slices.ContainsFunc(cmd.Argv, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return errors.New("an argument has a NUL byte")
	}
	return c.run(ctx, cmd, c.stop)
}

func (c *Client) run(ctx context.Context, cmd Command, stop func(context.Context, *process)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	idPrefix, err := c.enterSeries(ctx, cmd)
	if err != nil {
		return err
	}
	p, err := c.start(ctx, idPrefix)
	if err != nil {
		return err
	}
	defer p.close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// The input is left open on a failure: the command must not take what it got for the whole.
	go p.feed(cmd, fail)
	over, finish := context.WithCancel(context.WithoutCancel(ctx))
	defer finish()
	stdout := &output{to: cmd.Stdout, turn: new(sync.Mutex), over: over, fail: fail}
	stderr := &output{to: cmd.Stderr, turn: new(sync.Mutex), over: over, fail: fail}
	if sameWriter(cmd.Stdout, cmd.Stderr) {
		stderr.turn = stdout.turn
	}
	ended := begin(func() (struct{}, error) {
		var copying sync.WaitGroup
		copying.Go(func() { stdout.copy(p.stdout) })
		copying.Go(func() { stderr.copy(p.stderr) })
		err := p.wait()
		copying.Wait()
		return struct{}{}, err
	})

	select {
	case <-ended.done:
		if ended.err == nil && !stdout.failed && !stderr.failed || ctx.Err() == nil {
			return ended.err
		}
	case <-ctx.Done():
		stop(context.WithoutCancel(ctx), p)
		p.close()
		select {
		case <-ended.done:
		case <-time.After(drainTimeout):
		}
	}
	return context.Cause(ctx)
}

// feed names the command and sends its input. A failed write means that the command has ended,
// which wait reports.
func (p *process) feed(cmd Command, fail func(error)) {
	stdin := p.streams.stdin
	if _, err := io.WriteString(stdin, encodeWords(cmd.Argv)+"\n"); err != nil {
		return
	}
	for buffer := make([]byte, 32<<10); cmd.Stdin != nil; {
		n, err := cmd.Stdin.Read(buffer)
		if _, err := stdin.Write(buffer[:n]); err != nil {
			return
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			fail(fmt.Errorf("read the command's input: %w", err))
			return
		}
	}
	stdin.Close()
}

func (p *process) wait() error {
	if p.streams == p.control {
		return p.control.wait()
	}
	// The two may be on different connections, and output is missing if either is lost.
	defer context.AfterFunc(p.streams.conn.alive, p.control.close)()
	err := p.control.wait()
	if errors.Is(err, errLost) {
		p.streams.close()
	}
	if lost := p.streams.wait(); errors.Is(lost, errLost) {
		return lost
	}
	return err
}

func (c *Client) stop(ctx context.Context, p *process) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	if err := c.runStop(ctx, p.id); err != nil {
		c.link.dialer.logf("a command on %s may still be running: %v", c.link.hop.host, err)
	}
}

// runStop takes the arguments of stop.sh. It signals from a session of its own, since the user who
// logged in may not signal root's processes.
func (c *Client) runStop(ctx context.Context, args ...string) error {
	return c.run(ctx, Command{Argv: script(stopScript, "stop", args...), Independent: true}, func(context.Context, *process) {})
}

// output passes one of a command's streams on until Run is over. After a failure it discards the
// rest, so that the command is not held up while it is being stopped.
type output struct {
	to     io.Writer
	turn   *sync.Mutex
	over   context.Context
	fail   func(error)
	failed bool
}

func (o *output) copy(from io.Reader) {
	_, _ = io.Copy(o, from) // a lost connection is reported by wait
}

func (o *output) Write(data []byte) (int, error) {
	o.turn.Lock()
	defer o.turn.Unlock()
	// bufio makes empty writes, on which a pipe would block.
	if len(data) > 0 && o.to != nil && !o.failed && o.over.Err() == nil {
		if _, err := o.to.Write(data); err != nil {
			o.failed = true
			o.fail(fmt.Errorf("write the command's output: %w", err))
		}
	}
	return len(data), nil
}

func sameWriter(a, b io.Writer) bool {
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}

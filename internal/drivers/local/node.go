package local

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"io"
	"os/exec"
	"reflect"
	"time"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/series"
)

//go:embed start.sh
var startScript string

// grace is how long a command that is cancelled has to end.
const grace = 2 * time.Second

type node struct {
	name   string
	series *series.Node
}

func (n node) Run(ctx context.Context, cmd infra.Command) error {
	return n.series.Command(ctx, n.run, cmd)
}

func (n node) run(ctx context.Context, cmd infra.Command) error {
	argv := infra.Script("slipway-local", startScript, cmd.Argv...).Argv
	process := exec.CommandContext(ctx, "/bin/sh", argv[1:]...)
	// The user's variables, which may hold secrets or name a kubeconfig, are not the node's.
	process.Dir, process.Env = "/", []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "USER=root", "LOGNAME=root"}
	var end *infra.Tail
	process.Stdout, process.Stderr, end = infra.Outputs(cmd)
	if cmd.Stdout != nil && reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr {
		process.Stdout = process.Stderr
	}
	ended := inOwnSession(process)
	var feed io.WriteCloser
	var err error
	// Wait would not return while a Stdin of ours is silent.
	if cmd.Stdin != nil {
		feed, err = process.StdinPipe()
	}
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	unread := make(chan error, 1)
	if feed != nil {
		go func() {
			// A command that gets only a part of its input must not pass for done.
			if _, err := io.Copy(commandInput{feed}, cmd.Stdin); err != nil && !errors.Is(err, errNotRead) {
				unread <- err
				_ = process.Cancel()
			}
			_ = feed.Close()
		}()
	}
	done := make(chan error, 1)
	go func() { done <- process.Wait() }()
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(grace):
		}
	}
	if ctx.Err() != nil {
		ended()
		return context.Cause(ctx)
	}
	select {
	case err := <-unread:
		return err
	default:
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return &infra.CommandError{Node: n.name, Command: cmd.String(), ExitCode: exit.ExitCode(), Stderr: end.String()}
	}
	return err
}

var errNotRead = errors.New("the command does not read its input")

// commandInput tells a command that has stopped reading from an input that has failed.
type commandInput struct{ io.Writer }

func (w commandInput) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		err = errNotRead
	}
	return n, err
}

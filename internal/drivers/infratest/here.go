// Package infratest lets unit tests run a node's scripts on this machine, in folders of their own.
package infratest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"time"

	"github.com/slipway/slipway/internal/drivers/infra"
)

// Here is a node that runs commands on this machine.
type Here struct {
	// Dir and Env are as for an [exec.Cmd].
	Dir string
	Env []string
	// Program runs in place of a command's own, under that one's name.
	Program string
}

// Run ends with the command, as a driver's does, even if its input has not ended.
func (h Here) Run(ctx context.Context, cmd infra.Command) error {
	process := exec.CommandContext(ctx, cmp.Or(h.Program, cmd.Argv[0]))
	stdout, stderr, end := infra.Outputs(cmd)
	process.Args, process.Dir, process.Env, process.Stdout, process.Stderr = cmd.Argv, h.Dir, h.Env, stdout, stderr
	// A child that keeps the output open would otherwise hang the test.
	process.WaitDelay = 10 * time.Second
	stdin, err := process.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		if cmd.Stdin != nil {
			_, _ = io.Copy(stdin, cmd.Stdin)
		}
		_ = stdin.Close()
	}()
	err = process.Run()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return &infra.CommandError{Node: "here", Command: cmd.String(), ExitCode: exit.ExitCode(), Stderr: end.String()}
	}
	return err
}

// WriteFiles refuses, because a node's paths are not the test's to write.
func (Here) WriteFiles(context.Context, ...infra.File) error { return errors.ErrUnsupported }

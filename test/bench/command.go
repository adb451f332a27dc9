//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// stopGrace is how long an interrupted command has to finish the step that it is in.
const stopGrace = 20 * time.Second

// command returns what a program prints. The program gets a process group of its own, which
// Ctrl-C does not reach: only ctx stops it.
func command(ctx context.Context, stdin []byte, argv ...string) (string, error) {
	printed, _, err := commandWithState(ctx, stdin, argv...)
	return printed, err
}

// commandsInTurn stops at the first that fails.
func commandsInTurn(ctx context.Context, commands ...[]string) error {
	for _, argv := range commands {
		if _, err := command(ctx, nil, argv...); err != nil {
			return err
		}
	}
	return nil
}

func asRoot(argv ...string) []string {
	if os.Geteuid() == 0 {
		return argv
	}
	return append([]string{"sudo"}, argv...)
}

func commandWithState(ctx context.Context, stdin []byte, argv ...string) (string, *os.ProcessState, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Run(); err != nil {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually none of its children is left
		}
		return "", nil, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(stdout.String()), cmd.ProcessState, nil
}

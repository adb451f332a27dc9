//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// stopGrace is how long a command has to clean up and write its report, once it is told to stop.
const stopGrace = 2 * time.Minute

// command gives a program a process group of its own, so that all its processes get one signal, when ctx ends.
// A second one would make ginkgo skip its cleanup.
func command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

// output returns what a program prints.
func output(ctx context.Context, argv ...string) (string, error) {
	var stderr strings.Builder
	cmd := command(ctx, argv...)
	cmd.Stderr = &stderr
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, strings.TrimSpace(stderr.String()))
	}
	return string(printed), nil
}

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// outcome is how a command ended.
type outcome struct {
	code           int
	stdout, stderr string
}

func (o outcome) String() string { return fmt.Sprintf("exit %d\n%s%s", o.code, o.stdout, o.stderr) }

// try runs a command that may fail, and adds it to the chain's transcript.
func (c *cluster) try(ctx context.Context, argv ...string) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, hangLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := c.command(ctx, argv...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return outcome{}, err
	}
	ended := outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	transcript, err := os.OpenFile(c.path("commands.txt"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return ended, err
	}
	defer transcript.Close()
	fmt.Fprintf(transcript, "$ %s: %s\n", strings.Join(argv, " "), ended)
	if ctx.Err() != nil {
		return ended, fmt.Errorf("%s did not end: %w", strings.Join(argv, " "), ctx.Err())
	}
	return ended, nil
}

// expect wants an exit code, and words in the output.
func (c *cluster) expect(ctx context.Context, code int, words string, argv ...string) (outcome, error) {
	ended, err := c.try(ctx, argv...)
	if err == nil && (ended.code != code || !strings.Contains(ended.stdout+ended.stderr, words)) {
		err = fmt.Errorf("%s should exit with %d and say %q, but: %s", strings.Join(argv, " "), code, words, ended)
	}
	return ended, err
}

func (c *cluster) succeed(ctx context.Context, argv ...string) error {
	_, err := c.expect(ctx, 0, "", argv...)
	return err
}

// health is what status says.
type health struct {
	outcome
	problems []problem
}

func (h health) healthy() bool { return h.code == 0 }

func (c *cluster) status(ctx context.Context) (health, error) {
	ended, err := c.try(ctx, "slipway", "status", "--cluster", clusterName, "-o", "json")
	var decoded struct{ Problems []problem }
	if err == nil && json.Unmarshal([]byte(ended.stdout), &decoded) != nil {
		err = errors.New("status prints no JSON: " + ended.String())
	}
	return health{ended, decoded.Problems}, err
}

// currentFile is the Clusterfile that status gave at the last check.
func (c *cluster) currentFile() string { return c.path("Clusterfile.current") }

func (c *cluster) fetchFile(ctx context.Context) error {
	file, err := c.run(ctx, "slipway", "status", "--cluster", clusterName, "-o", "clusterfile")
	if err != nil {
		return err
	}
	return os.WriteFile(c.currentFile(), []byte(file), 0o600)
}

func (c *cluster) applyArgs() []string { return []string{"slipway", "apply", "-f", c.currentFile()} }

func backupArgs(path string) []string {
	return []string{"slipway", "backup", "--cluster", clusterName, "--to", path}
}

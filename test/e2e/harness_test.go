//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	code           int
}

// shell runs commands with extra environment entries.
type shell struct{ env []string }

func (s shell) with(env ...string) shell { return shell{append(s.env[:len(s.env):len(s.env)], env...)} }

func (s shell) command(t *testing.T, argv ...string) *exec.Cmd {
	// Not the test's context, which has ended when its clean-up runs.
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), s.env...)
	return cmd
}

func (s shell) feed(t *testing.T, stdin string, argv ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(t, argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("%v: %v", argv, err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s shell) try(t *testing.T, argv ...string) outcome {
	t.Helper()
	return s.feed(t, "", argv...)
}

// must returns the trimmed output of a command that has to succeed.
func (s shell) must(t *testing.T, argv ...string) string {
	t.Helper()
	return s.try(t, argv...).expect(t, 0)
}

// signalAt starts a command and signals it when it has written all the words on one line of stderr.
func (s shell) signalAt(t *testing.T, signal os.Signal, words []string, argv ...string) outcome {
	t.Helper()
	return s.actAt(t, words, func(process *os.Process) {
		if err := process.Signal(signal); err != nil {
			t.Error(err)
		}
	}, argv...)
}

func (s shell) actAt(t *testing.T, words []string, act func(*os.Process), argv ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(t, argv...)
	cmd.Stdout = &stdout
	pipe, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	acted := false
	lines := bufio.NewScanner(pipe)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		fmt.Fprintln(&stderr, lines.Text())
		if !acted && len(missing(lines.Text(), words)) == 0 {
			act(cmd.Process)
			acted = true
		}
	}
	_ = cmd.Wait() // the exit code is the caller's to check
	if !acted {
		t.Fatalf("the command never said %q:\n%s", words, &stderr)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (o outcome) expect(t *testing.T, code int) string {
	t.Helper()
	if o.code != code {
		t.Fatalf("exit code %d, want %d\n%s\n%s", o.code, code, o.stdout, o.stderr)
	}
	return strings.TrimSpace(o.stdout)
}

func missing(text string, words []string) []string {
	var absent []string
	for _, word := range words {
		if !strings.Contains(text, word) {
			absent = append(absent, word)
		}
	}
	return absent
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	if absent := missing(text, words); len(absent) > 0 {
		t.Errorf("%q not in:\n%s", absent, text)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// eventually repeats a command until it succeeds and its output has the words.
func (s shell) eventually(t *testing.T, words []string, argv ...string) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(300 * time.Millisecond) {
		got := s.try(t, argv...)
		if got.code == 0 && len(missing(got.stdout, words)) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v never gave %q:\n%s\n%s", argv, words, got.stdout, got.stderr)
		}
	}
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// inOrder returns what runs a test's steps, each of which builds on the one before.
func inOrder(t *testing.T) func(name string, check func(t *testing.T)) {
	return func(name string, check func(t *testing.T)) {
		if !t.Run(name, check) {
			t.FailNow()
		}
	}
}

// withEmptyStore is a user on another machine.
func (s shell) withEmptyStore(t *testing.T) shell { return s.with("SLIPWAY_HOME=" + t.TempDir()) }

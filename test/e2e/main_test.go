//go:build e2e

// Package e2e drives the slipway command against real clusters. It runs in the lab: make test-e2e
// runs the core, and make test-full also the files that have the build tag full.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/slipway/slipway/test/internal/labhost"
)

// namePrefix starts the name of every cluster that these tests make.
const namePrefix = "e2e-"

// samples is the folder of what these tests share with others.
const samples = "../../testdata"

// unlimitedParallel is for -parallel, whose limit would let waiting tests shut out the one whose turn it is.
const unlimitedParallel = "100"

// developersHome has the go command's caches. The tests themselves get an empty home.
var developersHome = os.Getenv("HOME")

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	if os.Getenv("SLIPWAY_LAB") == "" {
		return errors.New("these tests run in the lab: make test-e2e")
	}
	flag.Parse()
	if err := flag.Set("test.parallel", unlimitedParallel); err != nil {
		return err
	}
	// The developer's SSH settings, agent and registry logins must not decide a test.
	home, err := os.MkdirTemp("", "slipway-e2e-home-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if err := errors.Join(os.Setenv("HOME", home), os.Unsetenv("DOCKER_CONFIG"), os.Unsetenv("SSH_AUTH_SOCK")); err != nil {
		return err
	}
	if err := errors.Join(resetLeftovers(), labhost.RemoveTagged(hostTag)); err != nil {
		return fmt.Errorf("reset the clusters of an earlier, killed run: %w", err)
	}
	m.Run() // its exit code becomes the program's
	return nil
}

func resetLeftovers() error {
	ctx := context.Background()
	listed, err := exec.CommandContext(ctx, "docker", "ps", "--all", "--format", `{{.Label "io.slipway.cluster"}}`).Output()
	for _, name := range strings.Fields(string(listed)) {
		if strings.HasPrefix(name, namePrefix) {
			err = errors.Join(err, exec.CommandContext(ctx, "slipway", "reset", "--yes", "--cluster", name, "--kubeconfig", "/nonexistent/config").Run())
		}
	}
	return err
}

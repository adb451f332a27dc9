//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway/slipway/test/internal/busybox"
)

// lab is what the two sides of a row share.
type lab struct {
	row, checkout string
	// scratch is a temporary folder.
	scratch    string
	probeImage []byte
	removals   []func(context.Context) error
}

func openLab(ctx context.Context, row string) (*lab, error) {
	if os.Getenv("SLIPWAY_LAB") != "1" {
		return nil, errors.New("this runs only in the lab: use `make bench`")
	}
	module, err := command(ctx, nil, "go", "env", "GOMOD")
	if err != nil {
		return nil, err
	}
	archive, err := busybox.Archive()
	if err != nil {
		return nil, fmt.Errorf("build the probe's image: %w", err)
	}
	scratch, err := os.MkdirTemp("", "slipway-bench-")
	if err != nil {
		return nil, err
	}
	// No command that we start may touch the user's own kubeconfig.
	if err := os.Setenv("KUBECONFIG", filepath.Join(scratch, "kubeconfig")); err != nil {
		return nil, errors.Join(err, os.Remove(scratch))
	}
	return &lab{row: row, checkout: filepath.Dir(module), scratch: scratch, probeImage: archive}, nil
}

// later has close remove something, the latest first. That may fail, as when it was never made.
func (l *lab) later(remove func(context.Context) error) { l.removals = append(l.removals, remove) }

// removeLater is later for a command.
func (l *lab) removeLater(argv ...string) {
	l.later(func(ctx context.Context) error { return commandsInTurn(ctx, argv) })
}

func (l *lab) close() {
	ctx, cancel := context.WithTimeout(context.Background(), teardownTimeout)
	defer cancel()
	for _, remove := range slices.Backward(l.removals) {
		_ = remove(ctx)
	}
	_ = os.RemoveAll(l.scratch)
}

// name returns one that no other user of the lab has.
func (l *lab) name(what string) string { return fmt.Sprintf("bench-%d-%s", os.Getpid(), what) }

// file returns the path of a file in this package's folder.
func (l *lab) file(name string) string { return filepath.Join(l.checkout, "test/bench", name) }

// cluster is what the outside test needs to know of one.
type cluster struct {
	name, kubeconfig string
	nodes            int
	// probe runs the pod that stops the clock: a worker, if there is one.
	probe node
}

// node is a Node and the container that it runs in.
type node struct{ name, container string }

func containerNode(name string) node { return node{name, name} }

// cluster describes one master and its workers, in containers that are named as Slipway's are.
func (l *lab) cluster(maker string, workers int) cluster {
	name := l.name(maker)
	made := cluster{name: name, kubeconfig: filepath.Join(l.scratch, name+".kubeconfig"), nodes: 1 + workers}
	if made.probe = containerNode(name + "-node-1"); workers == 0 {
		made.probe = containerNode(name + "-master-1")
	}
	return made
}

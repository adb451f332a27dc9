//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/slipway/slipway/test/internal/busybox"
)

// lab is what all rows share.
type lab struct {
	checkout string
	// scratch is a temporary folder.
	scratch    string
	probeImage []byte
}

func openLab(ctx context.Context) (*lab, error) {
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
	return &lab{checkout: filepath.Dir(module), scratch: scratch, probeImage: archive}, nil
}

func (l *lab) close() { _ = os.RemoveAll(l.scratch) }

// cluster is one master and two workers, whose containers are named as their nodes are.
type cluster struct{ name, kubeconfig string }

const clusterNodes = 3

// cluster returns names that no other user of the lab has.
func (l *lab) cluster(maker string) cluster {
	name := fmt.Sprintf("bench-%d-%s", os.Getpid(), maker)
	return cluster{name: name, kubeconfig: filepath.Join(l.scratch, name+".kubeconfig")}
}

func (c cluster) firstWorker() string { return c.name + "-node-1" }

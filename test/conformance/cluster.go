//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/slipway/slipway/test/internal/labhost"
)

const teardownTimeout = 5 * time.Minute

// place is where a cluster's master and two workers are.
type place int

const (
	containers place = iota
	// twoSubnets is SSH hosts, with a router between the two workers.
	twoSubnets
)

// cluster has Slipway's defaults: it is made without a Clusterfile.
type cluster struct {
	name string
	log  io.Writer
}

func (c cluster) create(ctx context.Context, where place, images string) error {
	nodes := []string{"--masters", "1", "--nodes", "2"}
	if where == twoSubnets {
		near, err := c.startHosts(ctx, "2")
		if err != nil {
			return err
		}
		far, err := c.startHosts(ctx, "1", "--network", "b")
		if err != nil {
			return err
		}
		nodes = []string{"--masters", near[0], "--nodes", near[1] + "," + far[0], "--ssh-key", os.Getenv("LAB_SSH_KEY")}
	}
	base := "kubernetes:" + os.Getenv("CONFORMANCE_KUBERNETES")
	if err := c.slipway(ctx, append([]string{"apply", "--yes", "--image", base}, nodes...)...); err != nil {
		return err
	}
	return c.slipway(ctx, "load-image", "--archive", images)
}

func (c cluster) startHosts(ctx context.Context, args ...string) ([]string, error) {
	addresses, err := output(ctx, append([]string{"hack/lab", "hosts", "--tag", c.name}, args...)...)
	return strings.Fields(addresses), err
}

func (c cluster) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, teardownTimeout)
	defer cancel()
	return errors.Join(c.slipway(ctx, "reset", "--yes", "--delete-volumes"), labhost.RemoveTagged(c.name))
}

func (c cluster) slipway(ctx context.Context, args ...string) error {
	cmd := command(ctx, append([]string{"slipway", args[0], "--cluster", c.name}, args[1:]...)...)
	cmd.Stdout, cmd.Stderr = c.log, c.log
	fmt.Fprintf(c.log, "%s %s\n", time.Now().Format(time.TimeOnly), strings.Join(cmd.Args, " "))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("slipway %s: %w; see the log", args[0], err)
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/test/internal/busybox"
	"github.com/slipway/slipway/test/internal/labhost"
)

// returnWatch is long enough for a kubelet to register, turn Ready and be given a pod.
const returnWatch = 25 * time.Second

// bringBack removes a worker while it is dead, lets it return, and at last puts a new host in its place.
func (c *cluster) bringBack(ctx context.Context, worker machine) error {
	if _, err := docker(ctx, "kill", worker.container); err != nil {
		return err
	}
	argv, err := c.allowingLoss(ctx, scaleDownArgs(worker.label()), []machine{worker})
	if err != nil {
		return err
	}
	if ended, err := c.expect(ctx, 0, "", argv...); err != nil {
		return err
	} else if !warnedOfUncleaned(ended.stderr, worker) {
		return fmt.Errorf("scale-down does not say that %s was not cleaned: %s", worker.label(), ended)
	}
	// The worker is checked no further as a machine: it keeps what was installed.
	machines, nodes := c.machines, c.nodes
	c.machines, c.nodes = without(machines, []machine{worker}), without(nodes, []machine{worker})
	if c.volume.holder == worker {
		c.volume = volume{}
	}
	if err := c.watchReturn(ctx, worker); err != nil {
		return err
	}
	if err := c.check(ctx); err != nil {
		return err
	}

	// Started while the old one is there, it gets another address.
	started, err := startHosts(ctx, 1)
	if err = errors.Join(err, labhost.Remove([]string{worker.container})); err != nil {
		return err
	}
	place := slices.Index(machines, worker)
	c.machines, c.nodes = slices.Insert(c.machines, place, started[0]), slices.Insert(c.nodes, place, started[0])
	return c.succeed(ctx, "slipway", "scale-up", "--cluster", clusterName, "--yes", "--nodes", started[0].label())
}

func scaleDownArgs(worker string) []string {
	return []string{"slipway", "scale-down", "--cluster", clusterName, "--yes", "--nodes", worker}
}

// watchReturn offers the removed worker a pod, which it must not get. A Node that it makes must
// be a problem, and removable.
func (c *cluster) watchReturn(ctx context.Context, worker machine) error {
	const bait = "for-the-removed"
	for _, argv := range [][]string{
		{"kubectl", "run", bait, "--image", busybox.Name, "--overrides", fmt.Sprintf(`{"spec": {"nodeSelector": {"kubernetes.io/hostname": %q}}}`, worker.name)},
		{"docker", "start", worker.container},
	} {
		if _, err := c.run(ctx, argv...); err != nil {
			return err
		}
	}
	if err := awaitBoot(ctx, worker); err != nil {
		return err
	}
	if _, err := docker(ctx, "exec", worker.container, "systemctl", "restart", "kubelet.service"); err != nil {
		return err
	}
	pause(ctx, returnWatch)
	given, givenErr := c.run(ctx, "kubectl", "get", "pod", bait, "--output=jsonpath={.spec.nodeName}")
	_, deleteErr := c.run(ctx, "kubectl", "delete", "pod", bait, "--wait=false")
	node, nodeErr := c.run(ctx, "kubectl", "get", "node", worker.name, "--ignore-not-found", "--output=name")
	said, err := c.checkInvariants(ctx)
	switch err = errors.Join(err, givenErr, deleteErr, nodeErr); {
	case err != nil:
		return err
	case given != "":
		return fmt.Errorf("the removed node %s was given a pod", given)
	case node == "":
		return nil
	case said.code != 1:
		return fmt.Errorf("%s is back, and status does not mind: %s", node, said)
	}
	return c.succeed(ctx, scaleDownArgs(worker.name)...)
}

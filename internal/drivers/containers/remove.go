package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/drivers/infra"
)

// Remove destroys containers, and with the last of them the cluster's volumes and network.
func (d *Driver) Remove(ctx context.Context, machines []*infra.Machine) error {
	found, err := d.settle(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(engineCalls)
	last := true
	for _, own := range found.own {
		if own.Name != "" && !slices.ContainsFunc(machines, func(m *infra.Machine) bool { return m.Host.Name == own.Name }) {
			last = false
			continue
		}
		group.Go(func() error { return d.removeNode(ctx, own) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, machine := range machines {
		machine.State, machine.Node = infra.Absent, nil
	}
	if err := d.removeSavedFiles(ctx); err != nil || !last {
		return err
	}
	return errors.Join(d.removeVolumes(ctx), d.removeNetworks(ctx))
}

// removeNode removes a node's only container, and all its volumes.
func (d *Driver) removeNode(ctx context.Context, own ownContainer) error {
	if err := d.removeContainer(ctx, own); err != nil {
		return err
	}
	var failures []error
	for _, name := range own.Volumes {
		failures = append(failures, d.removeVolume(ctx, name))
	}
	return errors.Join(failures...)
}

// removeContainer returns once the container is gone, whoever removes it. It leaves the volumes that another may share.
func (d *Driver) removeContainer(ctx context.Context, own ownContainer) error {
	options := client.ContainerRemoveOptions{Force: true, RemoveVolumes: !own.aside && len(own.Volumes) == 0}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := d.engine.ContainerRemove(ctx, own.id, options)
		if mentions(err, "already in progress") {
			return false, nil
		}
		return true, err
	})
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("remove container %s: %w", own.Container, err)
	}
	return nil
}

// removeVolumes takes the volumes of containers that the user removed without them.
func (d *Driver) removeVolumes(ctx context.Context) error {
	volumes, err := d.engine.VolumeList(ctx, client.VolumeListOptions{Filters: clusterFilter(d.cluster)})
	if err != nil {
		return fmt.Errorf("list volumes: %w", err)
	}
	var failures []error
	for _, volume := range volumes.Items {
		failures = append(failures, d.removeVolume(ctx, volume.Name))
	}
	return errors.Join(failures...)
}

func (d *Driver) removeVolume(ctx context.Context, name string) error {
	if _, err := d.engine.VolumeRemove(ctx, name, client.VolumeRemoveOptions{}); err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("remove volume %s: %w", name, err)
	}
	return nil
}

func (d *Driver) removeNetworks(ctx context.Context) error {
	networks, err := d.engine.NetworkList(ctx, client.NetworkListOptions{Filters: clusterFilter(d.cluster)})
	if err != nil {
		return fmt.Errorf("list networks: %w", err)
	}
	var failures []error
	for _, network := range networks.Items {
		_, err := d.engine.NetworkRemove(ctx, network.ID, client.NetworkRemoveOptions{})
		if mentions(err, "active endpoints", "is being used") {
			err = errors.New("a container that is not part of the cluster uses it: disconnect that, and reset again")
		}
		if err != nil && !errdefs.IsNotFound(err) {
			failures = append(failures, fmt.Errorf("remove network %s: %w", network.Name, err))
		}
	}
	return errors.Join(failures...)
}

package containers

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/infra"
)

// shutdownSeconds is longer than systemd waits for a unit, so only a node that hangs is killed.
const shutdownSeconds = 120

// CheckStop refuses a container that the engine would remove.
func (d *Driver) CheckStop(ctx context.Context, machine *infra.Machine) error {
	_, err := d.stoppable(ctx, machine)
	return err
}

// Stop has systemd shut the node down.
func (d *Driver) Stop(ctx context.Context, machine *infra.Machine) error {
	id, err := d.stoppable(ctx, machine)
	if err != nil {
		return err
	}
	if _, err := d.engine.ContainerStop(ctx, id, client.ContainerStopOptions{Timeout: new(shutdownSeconds)}); err != nil {
		return fmt.Errorf("stop the container: %w", err)
	}
	machine.State, machine.Node = infra.Stopped, nil
	return nil
}

// stoppable returns the ID of the machine's container. It asks the engine about autoRemove, as
// there may be no Clusterfile, or an outdated one.
func (d *Driver) stoppable(ctx context.Context, machine *infra.Machine) (string, error) {
	inspected, err := d.engine.ContainerInspect(ctx, d.containerName(machine.Host.Name), client.ContainerInspectOptions{})
	switch found := inspected.Container; {
	case err != nil:
		return "", fmt.Errorf("inspect the container: %w", err)
	case found.Config.Labels[labelCluster] != d.cluster:
		return "", errors.New("the container is not part of this cluster")
	case found.HostConfig.AutoRemove:
		return "", errors.New("the container has autoRemove, so stopping would destroy it: leave the cluster running, or use `slipway reset`")
	default:
		return found.ID, nil
	}
}

package infradriver

import (
	"context"
	"fmt"

	"github.com/moby/moby/client"
)

// shutdownSeconds is longer than systemd waits for a unit, so only a node that hangs is killed.
const shutdownSeconds = 120

// Stopper is a [Driver] that can also shut its disposable machines down, for Create to start again.
type Stopper interface {
	// CheckStop says why a running machine would not survive Stop, and changes nothing.
	CheckStop(ctx context.Context, machine *Machine) error
	// Stop shuts a machine down cleanly, and updates it in place.
	Stop(ctx context.Context, machine *Machine) error
}

func (d *combinedDriver) CheckStop(ctx context.Context, machine *Machine) error {
	_, err := d.containers.stoppable(ctx, machine)
	return err
}

func (d *combinedDriver) Stop(ctx context.Context, machine *Machine) error {
	id, err := d.containers.stoppable(ctx, machine)
	if err != nil {
		return err
	}
	timeout := shutdownSeconds
	if _, err := d.containers.engine.ContainerStop(ctx, id, client.ContainerStopOptions{Timeout: &timeout}); err != nil {
		return fmt.Errorf("stop the container: %w", err)
	}
	machine.State, machine.Node = Stopped, nil
	return nil
}

// stoppable returns the ID of the machine's container. It asks the engine about autoRemove, as
// there may be no Clusterfile, or an outdated one.
func (d *containerDriver) stoppable(ctx context.Context, machine *Machine) (string, error) {
	if !machine.Disposable || d.engine == nil {
		return "", fmt.Errorf("%s is not a container", machine.Host)
	}
	name := d.containerName(machine.Host.Name)
	inspected, err := d.engine.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	switch found := inspected.Container; {
	case err != nil:
		return "", fmt.Errorf("inspect container %s: %w", name, err)
	case found.Config.Labels[labelCluster] != d.cluster:
		return "", fmt.Errorf("container %s is not part of this cluster", name)
	case found.HostConfig.AutoRemove:
		return "", fmt.Errorf("container %s has autoRemove, so stopping would destroy it: leave the cluster running, or use `slipway reset`", name)
	default:
		return found.ID, nil
	}
}

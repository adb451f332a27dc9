package containers

import (
	"context"
	"errors"
	"fmt"
	"time"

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
	d.orderShutdown(ctx, id)
	if _, err := d.engine.ContainerStop(ctx, id, client.ContainerStopOptions{Timeout: new(shutdownSeconds)}); err != nil {
		return fmt.Errorf("stop the container: %w", err)
	}
	machine.State, machine.Node = infra.Stopped, nil
	return nil
}

// orderShutdown has the node's next shutdown end its pods in order. Left alone, systemd ends etcd
// and containerd together with the API server, which then hangs until it is killed.
func (d *Driver) orderShutdown(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	node := &containerNode{engine: d.engine, id: id}
	// A node that does not answer must still be stopped.
	_ = node.exec(ctx, infra.Script("order-shutdown", orderShutdownScript, endPodsScript))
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

package processor

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/cluster/lock"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// lockingDriver locks each master as it is opened or created. So no phase can forget to, and none
// sees facts from before the lock.
type lockingDriver struct {
	infradriver.Driver
	locks *lock.Masters
}

func (d lockingDriver) Open(ctx context.Context, hosts []clusterfile.Host) ([]*infradriver.Machine, error) {
	machines, err := d.Driver.Open(ctx, hosts)
	if err != nil {
		return nil, err
	}
	return machines, d.locks.Acquire(ctx, machines)
}

func (d lockingDriver) Create(ctx context.Context, machines []*infradriver.Machine, setup infradriver.Setup) error {
	// A master that restarts loses its lock, and is locked again below.
	d.locks.Forget(slices.DeleteFunc(slices.Clone(machines), func(m *infradriver.Machine) bool { return !setup.Republish || !m.Ports.Outdated }))
	if err := d.Driver.Create(ctx, machines, setup); err != nil {
		return err
	}
	return d.locks.Acquire(ctx, machines)
}

func (d lockingDriver) Remove(ctx context.Context, machines []*infradriver.Machine) error {
	d.locks.Forget(machines)
	return d.Driver.Remove(ctx, machines)
}

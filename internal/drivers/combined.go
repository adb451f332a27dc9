package drivers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// combined is several drivers as one.
type combined []*part

type part struct {
	Declaration
	driver infra.Driver
	// opened keeps a cluster from needing a driver of which it has no host.
	opened atomic.Bool
}

func (p *part) owns(host clusterfile.Host) bool { return host.Driver == p.Name }

func (p *part) open(ctx context.Context, hosts []clusterfile.Host) ([]*infra.Machine, error) {
	machines, err := p.driver.Open(ctx, hosts)
	if err == nil {
		p.opened.Store(true)
	}
	return machines, err
}

func (p *part) disposable(machines []*infra.Machine) []*infra.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *infra.Machine) bool { return !m.Disposable || !p.owns(m.Host) })
}

func (c combined) Open(ctx context.Context, hosts []clusterfile.Host) ([]*infra.Machine, error) {
	if len(hosts) == 0 {
		return c.find(ctx)
	}
	machines := make([]*infra.Machine, len(hosts))
	for _, p := range c {
		own := slices.DeleteFunc(slices.Clone(hosts), func(h clusterfile.Host) bool { return !p.owns(h) })
		if len(own) == 0 {
			continue
		}
		opened, err := p.open(ctx, own)
		if err != nil {
			return nil, err
		}
		for i, host := range hosts {
			if p.owns(host) {
				machines[i], opened = opened[0], opened[1:]
			}
		}
		machines = append(machines, opened...)
	}
	if i := slices.Index(machines, nil); i >= 0 {
		return nil, fmt.Errorf("host %s has the unknown driver %q", hosts[i], hosts[i].Driver)
	}
	return machines, nil
}

// find asks every driver that can look for a cluster by its name. One of them must be installed.
func (c combined) find(ctx context.Context) ([]*infra.Machine, error) {
	var machines []*infra.Machine
	var missing []error
	for _, p := range c {
		if p.Clusters == nil {
			continue
		}
		found, err := p.open(ctx, nil)
		if err != nil && !errors.Is(err, p.NotInstalled) {
			return nil, err
		}
		machines, missing = append(machines, found...), append(missing, err)
	}
	if slices.Contains(missing, nil) {
		return machines, nil
	}
	return nil, errors.Join(missing...)
}

func (c combined) Create(ctx context.Context, machines []*infra.Machine, setup infra.Setup) error {
	return c.eachOpened(func(p *part) error { return p.driver.Create(ctx, p.disposable(machines), setup) })
}

func (c combined) Remove(ctx context.Context, machines []*infra.Machine) error {
	return c.eachOpened(func(p *part) error { return p.driver.Remove(ctx, p.disposable(machines)) })
}

func (c combined) eachOpened(do func(*part) error) error {
	for _, p := range c {
		if !p.opened.Load() {
			continue
		}
		if err := do(p); err != nil {
			return err
		}
	}
	return nil
}

func (c combined) CheckStop(ctx context.Context, machine *infra.Machine) error {
	stopper, err := c.stopperOf(machine)
	if err != nil {
		return err
	}
	return stopper.CheckStop(ctx, machine)
}

func (c combined) Stop(ctx context.Context, machine *infra.Machine) error {
	stopper, err := c.stopperOf(machine)
	if err != nil {
		return err
	}
	return stopper.Stop(ctx, machine)
}

func (c combined) stopperOf(machine *infra.Machine) (infra.Stopper, error) {
	for _, p := range c {
		if stopper, able := p.driver.(infra.Stopper); able && p.opened.Load() && p.owns(machine.Host) {
			return stopper, nil
		}
	}
	return nil, fmt.Errorf("the %s driver cannot stop it", machine.Host.Driver)
}

func (c combined) Close() error {
	var failures []error
	for _, p := range c {
		failures = append(failures, p.driver.Close())
	}
	return errors.Join(failures...)
}

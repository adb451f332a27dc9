package containers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/drivers/infra"
)

// claimAttempts bounds the races for a port or an address that one container may lose.
const claimAttempts = 20

// mentions tells apart engine errors that have no type of their own.
func mentions(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(err.Error(), p) })
}

// Create makes the absent containers, with their network, and starts the stopped ones. It changes ports only if setup says so.
func (d *Driver) Create(ctx context.Context, machines []*infra.Machine, setup infra.Setup) error {
	found, err := d.settle(ctx)
	if err != nil {
		return err
	}
	if err := d.removeUnfinished(ctx, found); err != nil {
		return err
	}
	d.recallPrivileges()
	for _, machine := range machines {
		machine.Ports.Interrupted = false
	}
	if !setup.Republish {
		return d.bringUp(ctx, machines, setup, found)
	}
	failure := d.republish(ctx, machines, found, setup.Progress)
	tidyCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	if found, err = d.settle(tidyCtx); err != nil {
		return errors.Join(failure, err)
	}
	if err := d.removeSavedFiles(tidyCtx); err != nil {
		setup.Progress.Log("kept an old image of a node: " + err.Error())
	}
	if failure == nil {
		return d.bringUp(ctx, machines, setup, found)
	}
	// What has been stopped in vain runs again, also after an interrupt.
	stopped := slices.DeleteFunc(slices.Clone(machines), func(m *infra.Machine) bool { return m.State != infra.Stopped })
	return errors.Join(failure, d.bringUp(tidyCtx, stopped, setup, found))
}

func (d *Driver) bringUp(ctx context.Context, machines []*infra.Machine, setup infra.Setup, found survey) (err error) {
	absent, images := map[string]int{}, map[string]string{}
	for _, machine := range machines {
		if machine.State == infra.Absent {
			absent[machine.Host.Container.Image]++
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(absent)) {
		if images[ref], err = d.nodeImage(ctx, ref, demand{nodes: absent[ref], newCluster: len(found.own) == 0}, setup); err != nil {
			return err
		}
	}
	var nodes *nodeNetwork
	if i := slices.IndexFunc(machines, func(m *infra.Machine) bool { return m.State == infra.Absent }); i >= 0 {
		if found, err = d.survey(ctx); err != nil {
			return err
		}
		if nodes, err = d.ensureNetwork(ctx, machines[i].Host.Container.Network, found); err != nil {
			return err
		}
	}

	setup.Progress.Await("starting containers")
	var group errgroup.Group
	group.SetLimit(engineCalls)
	for _, machine := range machines {
		if machine.State == infra.Running {
			continue
		}
		// Reserved here so that addresses follow the order of the Clusterfile.
		own := found.own[d.containerName(machine.Host.Name)]
		if machine.State == infra.Absent {
			if machine.Address, err = nodes.reserve(); err != nil {
				return errors.Join(err, group.Wait())
			}
		}
		group.Go(func() (err error) {
			if machine.State == infra.Absent {
				own, err = d.createNode(ctx, machine, images[machine.Host.Container.Image], nodes, found)
			} else {
				_, err = d.engine.ContainerStart(ctx, own.id, client.ContainerStartOptions{})
			}
			if err != nil {
				return fmt.Errorf("start container %s: %w", d.containerName(machine.Host.Name), err)
			}
			d.describe(machine, own)
			if machine.State == infra.Absent {
				machine.Ports.Published = machine.Host.Container.Ports
			}
			machine.State = infra.Running
			if machine.Err = d.awaitBoot(ctx, own); machine.Err != nil {
				return fmt.Errorf("%s: %w", machine.Host, machine.Err)
			}
			machine.Node = d.bootedNode(own)
			return nil
		})
	}
	return group.Wait()
}

// removeUnfinished clears what a killed run left half made.
func (d *Driver) removeUnfinished(ctx context.Context, found survey) error {
	for _, own := range found.own {
		if own.Name == "" || own.unused() {
			if err := d.removeContainer(ctx, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) createNode(ctx context.Context, machine *infra.Machine, image string, nodes *nodeNetwork, found survey) (ownContainer, error) {
	host := machine.Host
	label := nodeLabel{
		Container: d.containerName(host.Name), Name: host.Name, Roles: host.Roles, Address: machine.Address,
		FQDN: host.Container.FQDN, Sealed: nodes.sealed, Settings: fixedSettings(host, d.spec.API),
	}
	for attempt := 1; ; attempt++ {
		if host.IsMaster() && !label.Sealed {
			label.API = d.chooseAPIPort(host, found)
		}
		own, err := d.launch(ctx, label, d.nodeOptions(host, label, image, nodes))
		if err == nil || attempt == claimAttempts {
			return own, err
		}
		lostPort := label.API.IsValid() && d.fixedAPIPort(host) == 0 && mentions(err, fmt.Sprintf(":%d", label.API.Port()))
		switch {
		case lostPort:
		case mentions(err, "Address already in use", "is already allocated to container"):
			if label.Address, err = nodes.reserve(); err != nil {
				return own, err
			}
		default:
			return own, err
		}
	}
}

// launch creates and starts a container with all the privileges that the engine can grant. A
// container that does not start is removed.
func (d *Driver) launch(ctx context.Context, label nodeLabel, options client.ContainerCreateOptions) (ownContainer, error) {
	own := ownContainer{nodeLabel: label, cluster: d.cluster}
	var err error
	if options.Config.Labels, err = label.labels(d.cluster); err != nil {
		return own, err
	}
	fitToEngine(options.HostConfig, d.engine.Info)
	for ctx.Err() == nil {
		unprivileged := d.unprivileged.Load()
		grantPrivileges(options.HostConfig, unprivileged)
		// The engine finishes these calls even if we hang up, which would leave a container unseen.
		callCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
		own.id, err = d.createAndStart(callCtx, own, options)
		cancel()
		if unprivileged || !mentions(err, "unable to apply caps", "capset: Operation not permitted") {
			return own, err
		}
		d.rememberUnprivileged()
	}
	return own, context.Cause(ctx)
}

func (d *Driver) createAndStart(ctx context.Context, own ownContainer, options client.ContainerCreateOptions) (string, error) {
	created, err := d.engine.ContainerCreate(ctx, options)
	if err != nil {
		return "", err
	}
	own.id = created.ID
	if _, err := d.engine.ContainerStart(ctx, own.id, client.ContainerStartOptions{}); err != nil {
		return "", errors.Join(err, d.removeContainer(ctx, own))
	}
	return own.id, nil
}

// privilegeNote is a file whose presence spares later runs a start that is bound to fail.
func (d *Driver) privilegeNote() string {
	return filepath.Join(d.opts.CacheDir, "unprivileged-"+shortDigest(d.engine.Host+d.engine.Info.ID+d.engine.Info.KernelVersion))
}

func (d *Driver) recallPrivileges() {
	if _, err := os.Stat(d.privilegeNote()); err == nil && d.opts.CacheDir != "" {
		d.unprivileged.Store(true)
	}
}

func (d *Driver) rememberUnprivileged() {
	d.unprivileged.Store(true)
	if d.opts.CacheDir != "" && os.MkdirAll(d.opts.CacheDir, 0o700) == nil {
		_ = os.WriteFile(d.privilegeNote(), nil, 0o600) // only time is lost without it
	}
}

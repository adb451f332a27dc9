// Package containers is the driver whose nodes are containers on Docker or Podman.
package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/series"
	"github.com/slipway/slipway/internal/node/relay"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// engineCalls bounds how many containers are worked on at once; engines slow down beyond it.
const engineCalls = 8

// Driver makes nodes as containers, through the Engine API.
type Driver struct {
	cluster string
	spec    clusterfile.Spec
	opts    infra.Options
	engine  *engine.Engine
	runs    *series.Run
	// firstMaster names the node that gets api.port.
	firstMaster string
	// unprivileged is set once the engine has proved unable to grant every capability.
	unprivileged atomic.Bool
}

// New returns the driver for a cluster's containers. It connects in Open. runs may be nil.
func New(file *clusterfile.Clusterfile, opts infra.Options, runs *series.Run) *Driver {
	return &Driver{cluster: file.Metadata.Name, spec: file.Spec, opts: opts, runs: runs}
}

// survey is every container in the engine, sorted by whose it is.
type survey struct {
	all []container.Summary
	// own has this cluster's containers, by container name.
	own map[string]ownContainer
	// others has those of Slipway's other clusters.
	others []ownContainer
	// spare has the second container of each node whose change of ports was cut off.
	spare []ownContainer
	// releasing has the IDs of the containers that are to give up their ports.
	releasing []string
}

func (d *Driver) survey(ctx context.Context) (survey, error) {
	list, err := d.engine.ContainerList(ctx, client.ContainerListOptions{All: true})
	if err != nil {
		return survey{}, fmt.Errorf("list containers: %w", err)
	}
	found := survey{all: list.Items, own: map[string]ownContainer{}}
	for _, summary := range list.Items {
		own, ours, err := asOwn(summary)
		switch {
		case !ours:
		case own.cluster != d.cluster:
			found.others = append(found.others, own)
		case err != nil:
			return survey{}, err
		default:
			if own.state, err = d.trueState(ctx, own); err != nil {
				return survey{}, err
			}
			found.add(own)
		}
	}
	return found, nil
}

// trueState leaves "created" only to a container that never ran. After a reboot Podman 4 gives
// that state to those that were running, too, but keeps their start time.
func (d *Driver) trueState(ctx context.Context, own ownContainer) (container.ContainerState, error) {
	if own.state != container.StateCreated {
		return own.state, nil
	}
	inspected, err := d.engine.ContainerInspect(ctx, own.id, client.ContainerInspectOptions{})
	if errdefs.IsNotFound(err) {
		return own.state, nil
	} else if err != nil {
		return "", fmt.Errorf("inspect container %s: %w", own.Container, err)
	}
	if state := inspected.Container.State; state != nil {
		started, err := time.Parse(time.RFC3339Nano, state.StartedAt)
		if state.Status != container.StateCreated || (err == nil && started.IsZero()) {
			return state.Status, nil
		}
	}
	return container.StateExited, nil
}

// containerName keeps containers of different clusters apart when the user chose the host name.
func (d *Driver) containerName(node string) string {
	if strings.HasPrefix(node, d.cluster+"-") {
		return node
	}
	return d.cluster + "-" + node
}

// Open also returns the cluster's containers that hosts lacks.
func (d *Driver) Open(ctx context.Context, hosts []clusterfile.Host) ([]*infra.Machine, error) {
	if d.engine == nil {
		connected, err := engine.Connect(ctx)
		if err != nil {
			return nil, err
		}
		d.engine = connected
	}
	found, err := d.survey(ctx)
	if err != nil {
		return nil, err
	}
	// A rehearsal resets its twin unasked, so it must never get hold of a real cluster of that name.
	for _, name := range slices.Sorted(maps.Keys(found.own)) {
		if own := found.own[name]; d.opts.Sealed && own.Name != "" && !own.Sealed {
			return nil, fmt.Errorf("container %s is a node of a real cluster named %s, not of a rehearsal: reset that cluster, or rename the other", name, d.cluster)
		}
	}
	var machines []*infra.Machine
	for _, host := range hosts {
		if host.IsMaster() && d.firstMaster == "" {
			d.firstMaster = host.Name
		}
		if own, exists := found.own[d.containerName(host.Name)]; exists && d.hasOtherPorts(own, host) {
			found.releasing = append(found.releasing, own.id)
		}
		machines = append(machines, &infra.Machine{Host: host, State: infra.Absent, Disposable: true})
	}
	for _, name := range slices.Sorted(maps.Keys(found.own)) {
		own := found.own[name]
		if own.Name != "" && !slices.ContainsFunc(hosts, func(h clusterfile.Host) bool { return h.Name == own.Name }) {
			host := clusterfile.Host{Name: own.Name, Driver: clusterfile.DriverContainer, Roles: own.Roles}
			machines = append(machines, &infra.Machine{Host: host, State: infra.Absent, Disposable: true})
		}
	}
	var group errgroup.Group
	group.SetLimit(engineCalls)
	for _, machine := range machines {
		group.Go(func() error {
			machine.Err = d.open(ctx, machine, found)
			return ctx.Err()
		})
	}
	return machines, group.Wait()
}

func (d *Driver) open(ctx context.Context, machine *infra.Machine, found survey) error {
	own, exists := found.own[d.containerName(machine.Host.Name)]
	// Create replaces an unused container.
	if !exists || own.unused() {
		if machine.Host.Container == nil {
			return nil
		}
		return d.checkCreatable(ctx, machine.Host, found)
	}
	d.describe(machine, own)
	machine.State = infra.Stopped
	switch own.state {
	case container.StateRunning:
		machine.State = infra.Running
		if err := d.awaitBoot(ctx, own); err != nil {
			return fmt.Errorf("%w: %w", infra.ErrUnreachable, err)
		}
		machine.Node = d.node(own)
	case container.StatePaused:
		return fmt.Errorf("%w: the container is paused: run `docker unpause %s`", infra.ErrUnreachable, own.Container)
	}
	var err error
	if machine.Ports, err = d.lookAtPorts(ctx, machine.Host, own, found); err != nil || machine.Host.Container == nil {
		return err
	}
	if own.Name != machine.Host.Name {
		return fmt.Errorf("its container %s already serves as node %s: choose another container.hostname", own.Container, own.Name)
	}
	changed := changedSettings(own.Settings, fixedSettings(machine.Host, d.spec.API))
	if port := d.fixedAPIPort(machine.Host); changed == "" && port != 0 && port != own.API.Port() {
		changed = "api.port"
	}
	if changed != "" {
		return fmt.Errorf("%s cannot change once the container exists: restore the old value, or reset the cluster", changed)
	}
	return nil
}

func (d *Driver) describe(machine *infra.Machine, own ownContainer) {
	machine.Address = own.Address
	if own.API.IsValid() {
		machine.API = apiAccess(d.engine.Host, own.API, own.FQDN)
	} else if own.Sealed && slices.Contains(own.Roles, clusterfile.RoleMaster) {
		node := &containerNode{engine: d.engine, id: own.id, name: own.Name}
		machine.API = &infra.APIAccess{Endpoint: netip.AddrPortFrom(own.Address, pki.APIPort).String(), Dial: func(context.Context) (net.Conn, error) {
			return relay.Dial(node, strconv.Itoa(pki.APIPort), "127.0.0.1", "::1"), nil
		}}
	}
}

// bootedNode is for a container that this run has started.
func (d *Driver) bootedNode(own ownContainer) infra.Node {
	node := d.node(own)
	node.series.JustBooted()
	return node
}

func (d *Driver) node(own ownContainer) *containerNode {
	return &containerNode{engine: d.engine, id: own.id, name: cmp.Or(own.Name, own.Container), series: d.runs.On(own.id, false)}
}

// checkCreatable reports everything that would stop the host's container from being made.
func (d *Driver) checkCreatable(ctx context.Context, host clusterfile.Host, found survey) error {
	var problems []error
	name := d.containerName(host.Name)
	if _, ours := found.own[name]; !ours && slices.ContainsFunc(found.all, func(c container.Summary) bool {
		return slices.Contains(c.Names, "/"+name)
	}) {
		problems = append(problems, fmt.Errorf("a container named %s exists and is not part of this cluster: remove it, or rename the cluster", name))
	}
	spec, info := host.Container, d.engine.Info
	if isRootless(info) {
		problems = append(problems, errRootless)
	}
	if int64(spec.CPUs) > int64(info.NCPU)*1000 {
		problems = append(problems, fmt.Errorf("container.cpus is more than the engine's %d", info.NCPU))
	}
	if int64(spec.Memory) > info.MemTotal {
		problems = append(problems, fmt.Errorf("container.memory is more than the engine's %d MiB", info.MemTotal>>20))
	}
	problems = append(problems, d.checkMounts(host)...)
	problems = append(problems, d.checkPorts(ctx, host, found)...)
	if _, _, err := d.findNetwork(ctx, spec.Network); err != nil {
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func (d *Driver) checkMounts(host clusterfile.Host) (problems []error) {
	if _, remote := remoteHost(d.engine.Host); remote {
		return nil
	}
	for _, mount := range host.Container.Mounts {
		if _, err := os.Stat(mount.Source); errors.Is(err, os.ErrNotExist) {
			problems = append(problems, fmt.Errorf("container.mounts: %s does not exist", mount.Source))
		}
	}
	return problems
}

// Close ends the connection to the engine.
func (d *Driver) Close() error {
	if d.engine == nil {
		return nil
	}
	return d.engine.Close()
}

package phases

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const registryName = "Registry"

// Registry makes the applications' container images available to the nodes.
func (builtin) Registry() Phase {
	return withChores(Phase{
		Name:  registryName,
		Waits: []string{initName},
		Nodes: func(public *Task) bool {
			state, member := public.inner().Cluster(), public.inner().Member()
			if member.Err != nil {
				return false
			}
			return runsRegistry(member) || (len(state.Record.Served) > 0 && (deliveryOf(state.File).involves(state, member) || mayHoldOutdated(state, member)))
		},
	}, registryWork)
}

// delivery is the way by which a cluster's nodes get its images.
type delivery int

const (
	fromMasters delivery = iota
	fromExternal
	// preloaded is for Docker, which has mirrors only for Docker Hub.
	preloaded
)

func deliveryOf(file *clusterfile.Clusterfile) delivery {
	switch {
	case file.Spec.ContainerRuntime.Type == clusterfile.RuntimeDocker:
		return preloaded
	case file.Spec.ClusterRegistry.External != "":
		return fromExternal
	}
	return fromMasters
}

func (d delivery) involves(state *run.Cluster, member *run.Member) bool {
	return d == preloaded || member == state.Leader || (d == fromMasters && member.Host.IsMaster())
}

func runsRegistry(member *run.Member) bool {
	return member.Facts != nil && member.Facts.Units[install.RegistryUnit] != facts.Unit{}
}

func registryWork(ctx context.Context, task *run.Task) (chores, error) {
	state, member := task.Cluster(), task.Member()
	// Only a dry run gets here before there is a cluster.
	if state.Authority == nil || member.Facts == nil {
		return chores{{name: "provide " + counted(len(state.Record.Served), "container image")}}, nil
	}
	way := deliveryOf(state.File)
	own, err := ownImages(ctx, task)
	if err != nil {
		return nil, err
	}
	var work chores
	if served := state.Record.Served; len(served) > 0 && way.involves(state, member) {
		supplied, err := suppliedImages(ctx, task)
		if err != nil {
			return nil, err
		}
		images := provision{file: state.File, catalog: registry.NewCatalog(served, supplied), recorded: true}
		switch way {
		case fromMasters:
			work, err = images.onMaster(ctx, task)
		case fromExternal:
			work, err = images.inExternal(ctx, task)
		case preloaded:
			work, err = images.inDocker(ctx, task, own)
		}
		if err != nil {
			return nil, err
		}
	}
	if runsRegistry(member) && (way != fromMasters || len(state.Record.Served) == 0) {
		work.add("stop the registry", func(ctx context.Context) error { return registry.Stop(ctx, task.Node()) })
	}
	outdated, err := outdatedOn(ctx, task)
	if outdated = slices.DeleteFunc(outdated, own); len(outdated) > 0 {
		work.add("drop the earlier "+strings.Join(outdated, ", "), func(ctx context.Context) error { return registry.Drop(ctx, task.Node(), outdated) })
	}
	return work, err
}

// ownImages returns a test for the names of the images that Bootstrap and the runtime look after.
func ownImages(ctx context.Context, task *run.Task) (func(name string) bool, error) {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return nil, err
	}
	names := []string{registry.FullName(state.File.Spec.ContainerRuntime.SandboxImage)}
	for _, system := range from.SystemImages {
		names = append(names, system.Ref)
	}
	return func(name string) bool { return slices.Contains(names, name) }, nil
}

// addRegistry completes a node's Spec with its way to the registry.
func addRegistry(task *run.Task, spec *install.Spec) {
	state := task.Cluster()
	if deliveryOf(state.File) == fromMasters {
		// Opened ahead of need, so that load-image can leave the firewall alone.
		spec.Host.RegistryPort = int(state.File.Spec.ClusterRegistry.Port)
		if spec.Self.Master && len(state.Record.Served) > 0 {
			spec.Extra = append(spec.Extra, registry.Unit(state.File.Spec.ClusterRegistry.Port))
		}
	}
	spec.Runtime.Mirror = mirrorFor(state.File, state.Record, state.Record.Served, spec.Self.Name)
}

// mirrorFor has a master ask itself first, and the workers take turns at which master is first.
func mirrorFor(file *clusterfile.Clusterfile, record *records.Record, served []records.ServedImage, node string) install.Mirror {
	mirror := install.Mirror{Hosts: registry.Hosts(served), External: file.Spec.ClusterRegistry.External}
	masters := slices.DeleteFunc(record.Masters(), func(n records.Node) bool { return len(n.Addresses) == 0 })
	if deliveryOf(file) != fromMasters {
		return mirror
	}
	isSelf := func(n records.Node) bool { return n.Name == node }
	first := slices.IndexFunc(masters, isSelf)
	if first < 0 {
		first = max(0, slices.IndexFunc(slices.DeleteFunc(slices.Clone(record.Nodes), records.Node.IsMaster), isSelf))
	}
	for i := range masters {
		mirror.Masters = append(mirror.Masters, registryAddress(file, masters[(first+i)%len(masters)]))
	}
	return mirror
}

func registryAddress(file *clusterfile.Clusterfile, master records.Node) netip.AddrPort {
	return netip.AddrPortFrom(master.Addresses[0].Addr(), file.Spec.ClusterRegistry.Port)
}

package containers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/infra"
)

// An engine fixes a container's ports when it creates it. So for other ports a node moves to a new
// container, with the same name, address and volumes, and an image of the old one's other files:
//
//	stop the old, save its files, rename it, create the new, start it, remove the old
//
// The old container is the node until the new one has started, so a run may be cut off anywhere.
const (
	// asideSuffix ends the old container's name meanwhile. No node name holds an underscore.
	asideSuffix = "_previous"
	// filesRepository has those images. They hold a node's keys, and so go with the node.
	filesRepository = "slipway/node-files"
)

// republish replaces the containers whose ports are outdated. One that it cannot replace is left stopped, and as it was.
func (d *Driver) republish(ctx context.Context, machines []*infra.Machine, found survey, progress infra.Progress) error {
	machines = slices.DeleteFunc(slices.Clone(machines), func(m *infra.Machine) bool { return !m.Ports.Outdated })
	// All stop first, since a port may move from one to another; and workers while they still have an API.
	for _, masters := range []bool{false, true} {
		for _, machine := range machines {
			if machine.State == infra.Running && machine.Host.IsMaster() == masters {
				progress.Await("stopping " + machine.Host.Name + " to change its ports")
				if err := d.Stop(ctx, machine); err != nil {
					return fmt.Errorf("%s: %w", machine.Host, err)
				}
			}
		}
	}
	for _, machine := range machines {
		if err := d.replace(ctx, machine, found.own[d.containerName(machine.Host.Name)], progress); err != nil {
			return fmt.Errorf("%s keeps its container and its ports: %w", machine.Host, err)
		}
	}
	return nil
}

func (d *Driver) replace(ctx context.Context, machine *infra.Machine, old ownContainer, progress infra.Progress) error {
	host := machine.Host
	inspected, err := d.engine.ContainerInspect(ctx, old.id, client.ContainerInspectOptions{})
	if err != nil {
		return fmt.Errorf("inspect the container: %w", err)
	} else if inspected.Container.State.Running {
		return errors.New("something has started it meanwhile: run this again")
	}
	nodes, exists, err := d.findNetwork(ctx, host.Container.Network)
	if err != nil || !exists {
		return errors.Join(errors.New("its network cannot be used"), err)
	}
	progress.Await("saving the files of " + host.Name)
	image := d.filesPrefix() + strings.ToLower(rand.Text())
	if _, err := d.engine.ContainerCommit(ctx, old.id, client.ContainerCommitOptions{Reference: image, Config: &container.Config{}}); err != nil {
		return fmt.Errorf("save the container's files: %w", err)
	}

	label := old.nodeLabel
	label.Settings = fixedSettings(host, d.spec.API)
	options := d.nodeOptions(host, label, image, nodes)
	label.Volumes = inherit(options, inspected.Container)
	if err := d.rename(ctx, old, old.Container+asideSuffix); err != nil {
		return err
	}
	progress.Await("starting " + host.Name + " with its new ports")
	own, err := d.launch(ctx, label, options)
	if err != nil {
		return err
	}
	if err = d.rejoinNetworks(ctx, own, old); err == nil {
		err = d.awaitBoot(ctx, own)
	}
	if err != nil {
		return errors.Join(err, d.removeContainer(context.WithoutCancel(ctx), own))
	}
	machine.State, machine.Node, machine.Ports = infra.Running, d.bootedNode(own), infra.Ports{Published: host.Container.Ports}
	return nil
}

// inherit gives a new container the variables and the volumes of an old one, and names these volumes.
func inherit(options client.ContainerCreateOptions, old container.InspectResponse) (volumes []string) {
	options.Config.Env = old.Config.Env
	mounts := slices.DeleteFunc(options.HostConfig.Mounts, func(m mount.Mount) bool { return m.Type == mount.TypeVolume })
	for _, point := range old.Mounts {
		if point.Type == mount.TypeVolume {
			mounts, volumes = append(mounts, mount.Mount{Type: mount.TypeVolume, Source: point.Name, Target: point.Destination}), append(volumes, point.Name)
		}
	}
	options.HostConfig.Mounts = mounts
	return volumes
}

// rejoinNetworks connects a new container to the further networks that the user had given the old one.
func (d *Driver) rejoinNetworks(ctx context.Context, own, old ownContainer) error {
	had, err := d.networksOf(ctx, old)
	if err != nil {
		return err
	}
	has, err := d.networksOf(ctx, own)
	if err != nil {
		return err
	}
	for name, endpoint := range had {
		if _, joined := has[name]; joined || endpoint == nil {
			continue
		}
		settings := &network.EndpointSettings{IPAMConfig: endpoint.IPAMConfig, Aliases: endpoint.Aliases}
		if _, err := d.engine.NetworkConnect(ctx, name, client.NetworkConnectOptions{Container: own.id, EndpointConfig: settings}); err != nil && !errdefs.IsNotFound(err) {
			return fmt.Errorf("connect it to network %s: %w", name, err)
		}
	}
	return nil
}

func (d *Driver) networksOf(ctx context.Context, own ownContainer) (map[string]*network.EndpointSettings, error) {
	inspected, err := d.engine.ContainerInspect(ctx, own.id, client.ContainerInspectOptions{})
	if err != nil {
		return nil, fmt.Errorf("inspect container %s: %w", own.Container, err)
	} else if inspected.Container.NetworkSettings == nil {
		return nil, nil
	}
	return inspected.Container.NetworkSettings.Networks, nil
}

func (d *Driver) rename(ctx context.Context, own ownContainer, name string) error {
	// The engine finishes the call even if we hang up, and what follows must know its outcome.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if _, err := d.engine.ContainerRename(ctx, own.id, client.ContainerRenameOptions{NewName: name}); err != nil {
		return fmt.Errorf("rename container %s: %w", own.Container, err)
	}
	return nil
}

// add takes in one of the cluster's containers. Of a node's two, it decides which is the node and which is spare.
func (s *survey) add(own ownContainer) {
	other, twice := s.own[own.Container]
	if !twice {
		s.own[own.Container] = own
		return
	}
	old, next := own, other
	if other.aside {
		old, next = other, own
	}
	if next.state == container.StateCreated {
		s.own[own.Container], s.spare = old, append(s.spare, next)
	} else {
		s.own[own.Container], s.spare = next, append(s.spare, old)
	}
}

// settle leaves each node one container, under its own name, and returns the survey after that.
func (d *Driver) settle(ctx context.Context) (survey, error) {
	found, err := d.survey(ctx)
	aside := slices.DeleteFunc(slices.Collect(maps.Values(found.own)), func(own ownContainer) bool { return !own.aside })
	if err != nil || len(found.spare)+len(aside) == 0 {
		return found, err
	}
	for _, spare := range found.spare {
		// A run may have been cut off just after it started the new container.
		if next := found.own[spare.Container]; spare.aside {
			if err := d.rejoinNetworks(ctx, next, spare); err != nil {
				return found, err
			}
		}
		if err := d.removeContainer(ctx, spare); err != nil {
			return found, err
		}
	}
	for _, own := range aside {
		if err := d.rename(ctx, own, own.Container); err != nil {
			return found, err
		}
	}
	return d.survey(ctx)
}

func (d *Driver) filesPrefix() string { return filesRepository + ":" + d.cluster + "_" }

// removeSavedFiles removes the cluster's images that no container uses. The engine keeps the layers that a later one needs.
func (d *Driver) removeSavedFiles(ctx context.Context) error {
	images, err := d.engine.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", filesRepository)})
	if err != nil {
		return fmt.Errorf("list images: %w", err)
	} else if len(images.Items) == 0 {
		return nil
	}
	found, err := d.survey(ctx)
	if err != nil {
		return err
	}
	for _, image := range images.Items {
		used := slices.ContainsFunc(found.all, func(c container.Summary) bool {
			return strings.TrimPrefix(c.ImageID, "sha256:") == strings.TrimPrefix(image.ID, "sha256:")
		})
		for _, tag := range image.RepoTags {
			// Podman puts a registry's name in front.
			if used || !strings.Contains(tag, d.filesPrefix()) {
				continue
			}
			if _, err := d.engine.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true}); err != nil && !errdefs.IsNotFound(err) {
				return fmt.Errorf("remove image %s: %w", tag, err)
			}
		}
	}
	return nil
}

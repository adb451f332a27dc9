package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// hasOtherPorts goes by the label, since engines differ in how they tell of a port.
func (d *Driver) hasOtherPorts(own ownContainer, host clusterfile.Host) bool {
	return host.Container != nil && own.Settings[portsSetting] != fixedSettings(host, d.spec.API)[portsSetting]
}

// lookAtPorts says what a container publishes, and whether that can become what the host asks for.
func (d *Driver) lookAtPorts(ctx context.Context, host clusterfile.Host, own ownContainer, found survey) (ports infra.Ports, _ error) {
	ports.Outdated = d.hasOtherPorts(own, host)
	ports.Interrupted = slices.ContainsFunc(found.spare, func(spare ownContainer) bool { return spare.Container == own.Container })
	if own.Settings[portsSetting] != "" {
		inspected, err := d.engine.ContainerInspect(ctx, own.id, client.ContainerInspectOptions{})
		if err != nil {
			return ports, fmt.Errorf("inspect the container: %w", err)
		}
		ports.Published = publishedPorts(inspected.Container.HostConfig.PortBindings, own.API)
	}
	switch {
	case !ports.Outdated:
	case host.Container.AutoRemove:
		ports.Err = errors.New("container.ports cannot change with autoRemove, since the node would not survive its restart: " +
			"restore the old value, or put the ports on a new group")
	default:
		ports.Err = errors.Join(slices.Concat(d.checkFree(ctx, host.Container.Ports, found), d.checkMounts(host))...)
	}
	return ports, nil
}

// publishedPorts leaves out the API's.
func publishedPorts(bindings network.PortMap, api netip.AddrPort) (ports []clusterfile.Port) {
	for inside, outsides := range bindings {
		for _, outside := range outsides {
			number, err := strconv.ParseUint(outside.HostPort, 10, 16)
			port := clusterfile.Port{
				HostIP: cmp.Or(outside.HostIP, netip.IPv4Unspecified()), HostPort: uint16(number), ContainerPort: inside.Num(), Protocol: string(inside.Proto()),
			}
			if err == nil && !overlaps(port, api, "tcp") {
				ports = append(ports, port)
			}
		}
	}
	slices.SortFunc(ports, func(a, b clusterfile.Port) int {
		return cmp.Or(cmp.Compare(a.HostPort, b.HostPort), cmp.Compare(a.String(), b.String()))
	})
	return ports
}

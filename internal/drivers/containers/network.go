package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/cluster/subnet"
)

// nodeNetwork is the engine network that a cluster's containers share.
type nodeNetwork struct {
	name   string
	subnet netip.Prefix
	// subnet6 is valid if the network has IPv6.
	subnet6 netip.Prefix
	// sealed says that nothing passes between it and the outside, the engine's machine included.
	sealed bool

	mutex sync.Mutex
	taken map[netip.Addr]bool
}

func (d *Driver) ownNetworkName() string { return "slipway-" + d.cluster }

// findNetwork returns the user's network if one is named, and otherwise the cluster's own, which
// need not exist yet.
func (d *Driver) findNetwork(ctx context.Context, named string) (*nodeNetwork, bool, error) {
	name := cmp.Or(named, d.ownNetworkName())
	result, err := d.engine.NetworkInspect(ctx, name, client.NetworkInspectOptions{})
	switch {
	case errdefs.IsNotFound(err) && named == "":
		return nil, false, d.checkFixedSubnet(ctx)
	case errdefs.IsNotFound(err):
		return nil, false, fmt.Errorf("container.network: the engine has no network %s: make it with `docker network create --subnet`", name)
	case err != nil:
		return nil, false, fmt.Errorf("inspect network %s: %w", name, err)
	case named == "" && result.Network.Labels[labelCluster] != d.cluster:
		return nil, false, fmt.Errorf("a network named %s exists and is not part of this cluster: remove it, or rename the cluster", name)
	}
	found := &nodeNetwork{name: name, sealed: named == "" && result.Network.Internal, taken: map[netip.Addr]bool{}}
	for _, config := range result.Network.IPAM.Config {
		if config.Subnet.Addr().Is4() {
			found.subnet = config.Subnet
			found.taken[config.Gateway] = true
		} else {
			found.subnet6 = config.Subnet
		}
	}
	if d.opts.Sealed && !found.sealed {
		return nil, false, fmt.Errorf("network %s is connected to the outside, which a rehearsal's must not be: remove it", name)
	}
	if !found.subnet.IsValid() {
		return nil, false, fmt.Errorf("network %s has no IPv4 subnet: make it with `docker network create --subnet`", name)
	}
	if d.needsIPv6() && !found.subnet6.IsValid() {
		return nil, false, fmt.Errorf("network %s has no IPv6 subnet, which the cluster's subnets call for", name)
	}
	for _, endpoint := range result.Network.Containers {
		found.taken[endpoint.IPv4Address.Addr()] = true
	}
	return found, true, nil
}

// usedSubnets lists all that a new network must keep clear of.
func (d *Driver) usedSubnets(ctx context.Context) ([]netip.Prefix, error) {
	networks, err := d.engine.NetworkList(ctx, client.NetworkListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list networks: %w", err)
	}
	vip := d.spec.API.VIP
	used := slices.Concat(d.spec.Network.PodPrefixes(), d.spec.Network.ServicePrefixes(),
		[]netip.Prefix{netip.PrefixFrom(vip, vip.BitLen())}, subnet.Local())
	for _, summary := range networks.Items {
		for _, config := range summary.IPAM.Config {
			used = append(used, config.Subnet)
		}
	}
	return used, nil
}

func (d *Driver) checkFixedSubnet(ctx context.Context) error {
	fixed := d.spec.Engine.Subnet
	if !fixed.IsValid() {
		return nil
	}
	used, err := d.usedSubnets(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(used, fixed.Overlaps); i >= 0 {
		return fmt.Errorf("engine.subnet %s overlaps %s, which is in use: choose another, or leave it out", fixed, used[i])
	}
	return nil
}

// ensureNetwork returns the cluster's network, with the addresses of stopped containers reserved.
func (d *Driver) ensureNetwork(ctx context.Context, named string, found survey) (*nodeNetwork, error) {
	nodes, exists, err := d.findNetwork(ctx, named)
	if err == nil && !exists {
		nodes, err = d.createNetwork(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, summary := range found.all {
		if summary.NetworkSettings == nil {
			continue
		}
		if endpoint := summary.NetworkSettings.Networks[nodes.name]; endpoint != nil && endpoint.IPAMConfig != nil {
			nodes.taken[endpoint.IPAMConfig.IPv4Address] = true
		}
	}
	// Podman does not tell a stopped container's address, but our label does.
	for _, own := range slices.AppendSeq(slices.Clone(found.others), maps.Values(found.own)) {
		nodes.taken[own.Address] = true
	}
	return nodes, nil
}

func (d *Driver) createNetwork(ctx context.Context) (*nodeNetwork, error) {
	used, err := d.usedSubnets(ctx)
	if err != nil {
		return nil, err
	}
	options := map[string]string{}
	// The user sets the default bridge's MTU where the uplink needs it, as on a VPN.
	if bridge, err := d.engine.NetworkInspect(ctx, "bridge", client.NetworkInspectOptions{}); err == nil {
		const mtu = "com.docker.network.driver.mtu"
		if value := bridge.Network.Options[mtu]; value != "" {
			options[mtu] = value
		}
	}
	// An internal network of Docker's would still reach the machine's own services, at its gateway.
	const noGateway = "com.docker.network.bridge.inhibit_ipv4"
	if d.opts.Sealed {
		options[noGateway] = "true"
	}
	for {
		candidate := d.spec.Engine.Subnet
		if !candidate.IsValid() {
			var free bool
			if candidate, free = subnet.FreePrivate(used); !free {
				return nil, errors.New("every private subnet is routed on this machine: set engine.subnet")
			}
		}
		gateway := candidate.Addr().Next()
		nodes := &nodeNetwork{name: d.ownNetworkName(), subnet: candidate, sealed: d.opts.Sealed, taken: map[netip.Addr]bool{gateway: true}}
		subnets, ipv6 := []network.IPAMConfig{{Subnet: candidate, Gateway: gateway}}, d.needsIPv6()
		if ipv6 {
			nodes.subnet6 = subnet.UniqueLocal()
			subnets = append(subnets, network.IPAMConfig{Subnet: nodes.subnet6, Gateway: nodes.subnet6.Addr().Next()})
		}
		_, err := d.engine.NetworkCreate(ctx, nodes.name, client.NetworkCreateOptions{
			Driver: "bridge", Options: options, Labels: map[string]string{labelCluster: d.cluster},
			Internal: d.opts.Sealed, EnableIPv6: &ipv6, IPAM: &network.IPAM{Config: subnets},
		})
		switch {
		case err == nil:
			return nodes, nil
		case options[noGateway] != "" && mentions(err, noGateway): // Podman
			delete(options, noGateway)
			continue
		case d.spec.Engine.Subnet.IsValid() || !mentions(err, "overlaps", "already used"):
			return nil, fmt.Errorf("create network %s: %w", d.ownNetworkName(), err)
		}
		// Another cluster took it first.
		used = append(used, candidate)
	}
}

// reserve hands out the lowest address that is not known to be taken.
func (n *nodeNetwork) reserve() (netip.Addr, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	// The first two are the network's and, by custom, its gateway's; the last is for broadcast.
	for address := n.subnet.Masked().Addr().Next().Next(); n.subnet.Contains(address.Next()); address = address.Next() {
		if !n.taken[address] {
			n.taken[address] = true
			return address, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("network %s (%s) has no free address", n.name, n.subnet)
}

func (d *Driver) needsIPv6() bool {
	return slices.ContainsFunc(d.spec.Network.ServicePrefixes(), func(p netip.Prefix) bool { return p.Addr().Is6() })
}

// twin returns the IPv6 address that goes with a reserved one, if the network has IPv6.
func (n *nodeNetwork) twin(address netip.Addr) netip.Addr {
	if !n.subnet6.IsValid() {
		return netip.Addr{}
	}
	bytes := n.subnet6.Masked().Addr().As16()
	copy(bytes[12:], address.AsSlice())
	return netip.AddrFrom16(bytes)
}

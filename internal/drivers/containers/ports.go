package containers

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/sockerr"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// API ports are chosen below the ranges from which systems take the ports of outgoing
// connections, so that a stopped cluster finds its port still free.
const (
	lowestAPIPort = 16443
	apiPortCount  = 10000
)

// remoteHost returns the name of the machine that runs the engine, when that is another one.
func remoteHost(engineHost string) (string, bool) {
	parsed, err := url.Parse(engineHost)
	if err != nil || parsed.Scheme == "unix" || parsed.Scheme == "npipe" {
		return "", false
	}
	name := parsed.Hostname()
	address, _ := netip.ParseAddr(name)
	return name, name != "localhost" && !address.IsLoopback()
}

func apiAccess(engineHost string, published netip.AddrPort, fqdn string) *infra.APIAccess {
	host := published.Addr().String()
	if published.Addr().IsUnspecified() {
		if name, remote := remoteHost(engineHost); remote {
			host = name
		} else if published.Addr().Is6() {
			host = "::1"
		} else {
			host = "127.0.0.1"
		}
	}
	port := strconv.Itoa(int(published.Port()))
	target := net.JoinHostPort(host, port)
	access := &infra.APIAccess{Endpoint: target, Dial: func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", target)
	}}
	if fqdn != "" {
		access.Endpoint = net.JoinHostPort(fqdn, port)
	}
	return access
}

func (d *Driver) fixedAPIPort(host clusterfile.Host) uint16 {
	if host.Name != d.firstMaster {
		return 0
	}
	return d.spec.API.Port
}

// chooseAPIPort proposes a port. Only starting the container claims it, so a caller that loses
// the race to another cluster asks again.
func (d *Driver) chooseAPIPort(host clusterfile.Host, found survey) netip.AddrPort {
	listen := d.spec.API.ListenAddress
	if port := d.fixedAPIPort(host); port != 0 {
		return netip.AddrPortFrom(listen, port)
	}
	port := uint16(lowestAPIPort + rand.N(apiPortCount))
	for slices.ContainsFunc(found.others, func(c ownContainer) bool { return c.API.Port() == port }) {
		port++
	}
	return netip.AddrPortFrom(listen, port)
}

func (d *Driver) checkPorts(ctx context.Context, host clusterfile.Host, found survey) []error {
	var problems []error
	engineName, remote := remoteHost(d.engine.Host)
	if remote && host.IsMaster() && d.spec.API.ListenAddress.IsLoopback() {
		problems = append(problems, fmt.Errorf("the engine runs on %s, whose %s cannot be reached from here: set api.listenAddress to 0.0.0.0",
			engineName, d.spec.API.ListenAddress))
	}
	ports := host.Container.Ports
	if port := d.fixedAPIPort(host); port != 0 {
		ports = append(slices.Clip(ports), clusterfile.Port{HostIP: d.spec.API.ListenAddress, HostPort: port, Protocol: "tcp"})
	}
	return append(problems, d.checkFree(ctx, ports, found)...)
}

// checkFree counts as free what the cluster's own containers are about to give up.
func (d *Driver) checkFree(ctx context.Context, ports []clusterfile.Port, found survey) (problems []error) {
	_, remote := remoteHost(d.engine.Host)
	for _, port := range ports {
		address := netip.AddrPortFrom(port.HostIP, port.HostPort)
		if user, released := publisher(found, port); user != "" {
			problems = append(problems, fmt.Errorf("port %s is taken by container %s: choose another", address, user))
		} else if !remote && !released && inUseHere(ctx, address, port.Protocol) {
			problems = append(problems, fmt.Errorf("port %s is in use on this machine: choose another", address))
		}
	}
	return problems
}

// publisher names the container that holds a port, if any. released says that one holds it only until its ports change.
func publisher(found survey, wanted clusterfile.Port) (name string, released bool) {
	// A master needs its API's port again, also if it is stopped now.
	for _, own := range found.own {
		if !own.unused() && overlaps(wanted, own.API, "tcp") {
			return own.Container, false
		}
	}
	for _, summary := range found.all {
		for _, port := range summary.Ports {
			switch {
			case !overlaps(wanted, netip.AddrPortFrom(port.IP, port.PublicPort), port.Type) || len(summary.Names) == 0:
			// Podman lists the ports of containers that do not run, too.
			case slices.ContainsFunc(found.spare, func(spare ownContainer) bool { return spare.id == summary.ID }):
			case slices.Contains(found.releasing, summary.ID):
				released = released || summary.State == container.StateRunning
			default:
				return strings.TrimPrefix(summary.Names[0], "/"), false
			}
		}
	}
	return "", released
}

// overlaps takes no address for every address, as Podman does.
func overlaps(port clusterfile.Port, other netip.AddrPort, protocol string) bool {
	everywhere := !other.Addr().IsValid() || other.Addr().IsUnspecified() || port.HostIP.IsUnspecified()
	return (everywhere || other.Addr() == port.HostIP) && other.Port() == port.HostPort && protocol == port.Protocol
}

func inUseHere(ctx context.Context, address netip.AddrPort, protocol string) bool {
	var socket io.Closer
	var err error
	if protocol == "udp" {
		socket, err = new(net.ListenConfig).ListenPacket(ctx, protocol, address.String())
	} else {
		socket, err = new(net.ListenConfig).Listen(ctx, protocol, address.String())
	}
	if err == nil {
		_ = socket.Close()
	}
	// Other failures, such as a low port without root, need not stop the engine.
	return sockerr.InUse(err)
}

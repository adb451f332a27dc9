// Package local is the driver whose one node is the machine that runs Slipway.
package local

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/series"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Driver neither makes nor removes its machine.
type Driver struct{ Runs *series.Run }

// Open gives the machine an Err unless Slipway is root on Linux.
func (d Driver) Open(_ context.Context, hosts []clusterfile.Host) (machines []*infra.Machine, _ error) {
	for _, host := range hosts {
		machine := &infra.Machine{Host: host, State: infra.Running}
		switch machines = append(machines, machine); {
		case runtime.GOOS != "linux":
			machine.Err = fmt.Errorf("%w: a node with local: true must be the Linux machine that runs Slipway", infra.ErrUnreachable)
		case os.Geteuid() != 0:
			machine.Err = fmt.Errorf("%w: a node with local: true needs Slipway to run as root: use sudo", infra.ErrUnreachable)
		default:
			machine.Node = node{host.String(), d.Runs.On(clusterfile.DriverLocal, false)}
		}
		if endpoint := net.JoinHostPort("127.0.0.1", strconv.Itoa(pki.APIPort)); host.IsMaster() {
			machine.API = &infra.APIAccess{Endpoint: endpoint, Dial: func(ctx context.Context) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", endpoint)
			}}
		}
	}
	return machines, nil
}

// Create does nothing.
func (Driver) Create(context.Context, []*infra.Machine, infra.Setup) error { return nil }

// Remove does nothing.
func (Driver) Remove(context.Context, []*infra.Machine) error { return nil }

// Close does nothing.
func (Driver) Close() error { return nil }

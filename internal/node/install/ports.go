package install

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/facts"
)

// Listeners are the ports that the user's settings give containerd.
func (r Runtime) Listeners() []kubeadm.Listener {
	var config struct{ Metrics struct{ Address string } }
	_ = toml.Unmarshal([]byte(r.Config), &config) // containerdConfig reports it
	if port := kubeadm.PortOf(config.Metrics.Address); port != 0 {
		return []kubeadm.Listener{{Program: "containerd", Port: port}}
	}
	return nil
}

// CheckTunnelPort returns an error if the node has no tunnel yet, and the port for one is taken.
func CheckTunnelPort(known *facts.Facts) error {
	taken := slices.ContainsFunc(known.Sockets, func(socket facts.Socket) bool { return socket.UDP && socket.Port == tunnelPort })
	if !taken || known.Files[hostDir+"/tunnel"].Size > 0 {
		return nil
	}
	return fmt.Errorf("port %d/udp is taken, and the pod network needs it: stop what listens there, or delete the link of an earlier network, which `ip link show type vxlan` lists", tunnelPort)
}

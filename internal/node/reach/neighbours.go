package reach

import (
	"context"
	_ "embed"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed neighbours.sh
var neighboursScript string

// Neighbours returns the hardware address of each machine on a node's link that has one of the addresses.
func Neighbours(ctx context.Context, node infradriver.Node, link string, addresses []netip.Addr) (map[netip.Addr]string, error) {
	args := []string{link}
	for _, address := range addresses {
		args = append(args, address.String())
	}
	var output strings.Builder
	cmd := infradriver.Script("find-neighbours", neighboursScript, args...)
	cmd.Stdout = &output
	err := node.Run(ctx, cmd)
	found := map[netip.Addr]string{}
	for line := range strings.Lines(output.String()) {
		text, hardware, _ := strings.Cut(strings.TrimSpace(line), " ")
		if address, err := netip.ParseAddr(text); err == nil {
			found[address] = hardware
		}
	}
	return found, err
}

// Package floating asks a node about the API's floating address. Package install sets keepalived up for it.
package floating

import (
	"context"
	_ "embed"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed probe.sh
var probeScript string

// User returns the hardware address of the node's neighbour that has the address, or "" if none answers for it.
func User(ctx context.Context, node infradriver.Node, address netip.Addr, link string) (string, error) {
	output, err := command.Output(ctx, node, infradriver.Script("probe-address", probeScript, address.String(), link))
	return strings.TrimSpace(output), err
}

// Holds reports whether the node has the address now.
func Holds(ctx context.Context, node infradriver.Node, address netip.Addr) (bool, error) {
	output, err := command.Output(ctx, node, infradriver.Command{Argv: []string{"ip", "-o", "address", "show", "to", address.String()}})
	return strings.TrimSpace(output) != "", err
}

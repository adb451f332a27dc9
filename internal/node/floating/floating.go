// Package floating asks a node about the API's floating address. Package install sets keepalived up for it.
package floating

import (
	"context"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Holds reports whether the node has the address now.
func Holds(ctx context.Context, node infradriver.Node, address netip.Addr) (bool, error) {
	output, err := command.Output(ctx, node, infradriver.Command{Argv: []string{"ip", "-o", "address", "show", "to", address.String()}})
	return strings.TrimSpace(output) != "", err
}

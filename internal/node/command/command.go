// Package command reads what a command on a node prints.
package command

import (
	"context"
	"strings"

	"github.com/slipway/slipway/pkg/infradriver"
)

// Output runs cmd and returns its standard output, also if it has failed.
func Output(ctx context.Context, node infradriver.Node, cmd infradriver.Command) (string, error) {
	var output strings.Builder
	cmd.Stdout = &output
	err := node.Run(ctx, cmd)
	return output.String(), err
}

package revision

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed kubelet.sh
var kubeletScript string

// KubeletStart returns when the running kubelet started, by the node's own clock, and how long ago that is.
func KubeletStart(ctx context.Context, node infradriver.Node) (started time.Time, age time.Duration, err error) {
	output, err := command.Output(ctx, node, infradriver.Script("kubelet-start", kubeletScript))
	if err != nil {
		return time.Time{}, 0, err
	}
	var now, seconds float64
	if _, err := fmt.Sscan(output, &now, &seconds); err != nil {
		return time.Time{}, 0, fmt.Errorf("read kubelet's start from %q: %w", output, err)
	}
	return time.UnixMilli(int64(1000 * (now - seconds))), time.Duration(seconds * float64(time.Second)), nil
}

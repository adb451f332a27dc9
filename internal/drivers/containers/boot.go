package containers

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/infra"
)

const (
	bootedMessage = "slipway-node-is-up"
	bootTimeout   = 3 * time.Minute
)

// awaitBoot follows the container's console until systemd has announced that it is up.
func (d *Driver) awaitBoot(ctx context.Context, own ownContainer) error {
	inspected, err := d.engine.ContainerInspect(ctx, own.id, client.ContainerInspectOptions{})
	if err != nil {
		return fmt.Errorf("inspect the container: %w", err)
	}
	since := inspected.Container.State.StartedAt
	// The announcement of a long-running node may have been rotated out of the log.
	if started, err := time.Parse(time.RFC3339Nano, since); err == nil && time.Since(started) > time.Hour {
		return nil
	}
	waitCtx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	console, err := d.engine.ContainerLogs(waitCtx, own.id,
		client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: true, Since: since})
	if err != nil {
		return fmt.Errorf("read the container's console: %w", err)
	}
	defer func() { _ = console.Close() }()

	var end infra.Tail
	for lines := bufio.NewScanner(io.TeeReader(console, &end)); lines.Scan(); {
		if strings.Contains(lines.Text(), bootedMessage) {
			return nil
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	what := "stopped before systemd was up"
	if waitCtx.Err() != nil {
		what = fmt.Sprintf("did not bring systemd up in %s", bootTimeout)
	}
	shown := strings.TrimSpace(strings.ReplaceAll(ansi.Strip(end.String()), "\r", ""))
	return fmt.Errorf("the container %s; its console ends:\n%s", what, shown)
}

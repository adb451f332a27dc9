package ssh

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"
)

type series struct {
	// prefix starts the ids of its commands, and is followed by the Dialer's id.
	prefix   string
	inCharge func() bool
	// takingOver guards takenOver.
	takingOver *semaphore.Weighted
	takenOver  bool
}

// SetSeries says that the Client's Dialer is one of several of that name, in any process, of which one
// at a time is in charge. Once inCharge says so, its next command first ends the unfinished ones of the
// others, since after a partition they may never learn that their connection is gone. An empty name
// means no series.
func (c *Client) SetSeries(name string, inCharge func() bool) {
	if name == "" {
		c.series.Store(nil)
		return
	}
	sum := sha256.Sum256([]byte(name))
	c.series.Store(&series{prefix: hex.EncodeToString(sum[:6]), inCharge: inCharge, takingOver: semaphore.NewWeighted(1)})
}

// enterSeries returns what a command's id starts with, and ends the others' commands if it is time to.
func (c *Client) enterSeries(ctx context.Context, cmd Command) (string, error) {
	series := c.series.Load()
	if cmd.Independent || series == nil {
		return "", nil
	}
	own := series.prefix + c.link.dialer.id
	if !series.inCharge() {
		return own, nil
	}
	if series.takingOver.Acquire(ctx, 1) != nil {
		return "", context.Cause(ctx)
	}
	defer series.takingOver.Release(1)
	if series.takenOver {
		return own, nil
	}
	err := c.runStop(ctx, series.prefix, own)
	// An *ExitError would pass for the answer of the command that has not run.
	if exit, failed := errors.AsType[*ExitError](err); failed {
		return "", fmt.Errorf("cannot end what an earlier run has left on %s: exit code %d", c.link.hop.host, exit.Code)
	}
	series.takenOver = err == nil
	return own, err
}

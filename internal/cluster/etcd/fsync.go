package etcd

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed fsync.sh
var fsyncScript string

// slowFsync is the limit that etcd's manual gives for its log.
const slowFsync = 10 * time.Millisecond

// Fsync measures how long a write takes to reach the disk that has, or would have, etcd's folder.
func Fsync(ctx context.Context, node infradriver.Node, dataDir string) (time.Duration, error) {
	output, err := command.Output(ctx, node, infradriver.Script("time-fsync", fsyncScript, dataDir))
	if err != nil {
		return 0, err
	}
	micros, err := strconv.Atoi(strings.TrimSpace(output))
	return time.Duration(micros) * time.Microsecond, err
}

// CheckFsync returns an error for a disk that is too slow for etcd.
func CheckFsync(took time.Duration, dataDir string) error {
	if took <= slowFsync {
		return nil
	}
	return fmt.Errorf("a write to the disk of %s takes %s, and etcd needs %s or less, or it loses its leader under load: give it an SSD",
		dataDir, took.Round(100*time.Microsecond), slowFsync)
}

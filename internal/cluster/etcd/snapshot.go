package etcd

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"time"

	"github.com/slipway/slipway/pkg/infradriver"
)

// stall is how long a snapshot may send nothing.
const stall = 6 * patience

// ErrDamagedSnapshot means that a snapshot does not end with its own checksum.
var ErrDamagedSnapshot = errors.New("etcd's snapshot does not match its checksum")

// Snapshot writes the member's database to w, followed by its SHA-256, as `etcdctl snapshot save`
// does. After an error, what was written is of no use.
func (c *Client) Snapshot(ctx context.Context, w io.Writer) error {
	err := unlessStalled(ctx, w, func(ctx context.Context, w io.Writer) error {
		stream, err := c.api.Snapshot(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = stream.Close() }()
		return CopySnapshot(w, stream)
	})
	if err != nil {
		return fmt.Errorf("take a snapshot of etcd: %w", err)
	}
	return nil
}

// SnapshotFromDisk is [Client.Snapshot] for a member that serves no client, as one that has started
// without a majority. It lacks the writes that are only in the member's log.
func SnapshotFromDisk(ctx context.Context, node infradriver.Node, dataDir string, w io.Writer) error {
	sum := sha256.New()
	err := unlessStalled(ctx, io.MultiWriter(w, sum), func(ctx context.Context, w io.Writer) error {
		return node.Run(ctx, infradriver.Command{Argv: []string{"cat", path.Join(dataDir, DatabasePath)}, Stdout: w})
	})
	if err != nil {
		return fmt.Errorf("etcd does not answer, and its database cannot be read: %w", err)
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

func unlessStalled(ctx context.Context, w io.Writer, send func(context.Context, io.Writer) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("nothing has arrived for %s", stall)) })
	defer watchdog.Stop()
	if err := send(ctx, heartbeat{w, func() { watchdog.Reset(stall) }}); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// heartbeat calls beat after each write.
type heartbeat struct {
	io.Writer
	beat func()
}

func (h heartbeat) Write(p []byte) (int, error) {
	defer h.beat()
	return h.Writer.Write(p)
}

// CopySnapshot copies a whole snapshot, and checks it against the checksum at its end.
func CopySnapshot(w io.Writer, snapshot io.Reader) error {
	sum := &trailingSum{hash: sha256.New()}
	size, err := io.Copy(io.MultiWriter(w, sum), snapshot)
	if err == nil && (size <= sha256.Size || !bytes.Equal(sum.hash.Sum(nil), sum.tail)) {
		return ErrDamagedSnapshot
	}
	return err
}

// trailingSum hashes all that it is given but the last bytes, which are the checksum.
type trailingSum struct {
	hash hash.Hash
	tail []byte
}

func (s *trailingSum) Write(p []byte) (int, error) {
	s.tail = append(s.tail, p...)
	if body := len(s.tail) - sha256.Size; body > 0 {
		s.hash.Write(s.tail[:body])
		s.tail = append(s.tail[:0], s.tail[body:]...)
	}
	return len(p), nil
}

package spread

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/slipway/slipway/pkg/infradriver"
)

var (
	//go:embed listen.sh
	listenScript string
	//go:embed take.sh
	takeScript string
	//go:embed send.sh
	sendScript string
)

// door is a node's listener, which starts only when another node has something for it.
type door struct {
	peer  *Peer
	blobs []Blob

	opening sync.Once
	err     error
	input   io.Closer
	running sync.WaitGroup
}

func (d *door) open(ctx context.Context) error {
	d.opening.Do(func() {
		args := []string{d.peer.Listen.String(), takeScript, Dir}
		for _, blob := range d.blobs {
			args = append(args, fmt.Sprint(blob.SHA256, ":", blob.Size))
		}
		stdin, input := io.Pipe()
		output, stdout := io.Pipe()
		d.input = input
		// Once it listens, it ends with its input, which frees the port more surely than a signal.
		running, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer context.AfterFunc(ctx, cancel)()
		d.running.Go(func() {
			defer cancel()
			cmd := infradriver.Script("listen-for-files", listenScript, args...)
			cmd.Stdin, cmd.Stdout = stdin, stdout
			stdout.CloseWithError(d.peer.Node.Run(running, cmd))
			_ = stdin.Close()
		})
		if line, err := bufio.NewReader(output).ReadString('\n'); line != "listening\n" {
			d.err = fmt.Errorf("listen at %s: %w", d.peer.Listen, cmp.Or(err, errors.New(line)))
		}
		_ = output.Close()
	})
	return d.err
}

func (d *door) close() {
	if d.input != nil {
		_ = d.input.Close() // a pipe's Close cannot fail
	}
	d.running.Wait()
}

func send(ctx context.Context, from, to *Peer, blob Blob) error {
	// Nodes that are slower than this to each other are better served by the operator.
	const bytesPerSecond = 1 << 20
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(blob.Size/bytesPerSecond)*time.Second)
	defer cancel()
	return from.Node.Run(ctx, infradriver.Script("pass-file-on", sendScript, to.Listen.Addr().String(), strconv.Itoa(int(to.Listen.Port())), Path(blob.File)))
}

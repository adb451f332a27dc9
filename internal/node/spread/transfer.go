package spread

import (
	"bufio"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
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
	// secret is what the tickets are made from. It never leaves the operator.
	secret string

	opening sync.Once
	err     error
	input   io.Closer
	running sync.WaitGroup
}

// ticket lets its bearer send the blob to the node, once. The sender gets it from the operator, and
// the receiver only its hash.
func (d *door) ticket(blob Blob, attempt int) string {
	mac := hmac.New(sha256.New, []byte(d.secret))
	fmt.Fprintln(mac, blob.SHA256, attempt)
	return hex.EncodeToString(mac.Sum(nil))
}

// admissions tell take.sh which ticket is good for which file.
func (d *door) admissions() (list []string) {
	for _, blob := range d.blobs {
		for attempt := range letDowns {
			list = append(list, fmt.Sprintf("%x:%s:%d", sha256.Sum256([]byte(d.ticket(blob, attempt))), blob.SHA256, blob.Size))
		}
	}
	return list
}

func (d *door) open(ctx context.Context) error {
	d.opening.Do(func() {
		args := append([]string{d.peer.Listen.String(), takeScript, Dir}, d.admissions()...)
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

func send(ctx context.Context, from, to *Peer, blob Blob, ticket string) error {
	// Nodes that are slower than this to each other are better served by the operator.
	const bytesPerSecond = 1 << 20
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(blob.Size/bytesPerSecond)*time.Second)
	defer cancel()
	cmd := infradriver.Script("pass-file-on", sendScript, to.Listen.Addr().String(), strconv.Itoa(int(to.Listen.Port())), Path(blob.File))
	cmd.Stdin = strings.NewReader(ticket)
	return from.Node.Run(ctx, cmd)
}

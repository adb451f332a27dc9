package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/pkg/infradriver"
)

// produced returns what write writes. Closing it stops write, and waits for that.
func produced(ctx context.Context, write func(context.Context, io.Writer) error) io.ReadCloser {
	ctx, cancel := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		writer.CloseWithError(write(ctx, writer))
	}()
	return production{reader, cancel, ended}
}

type production struct {
	*io.PipeReader
	cancel context.CancelFunc
	ended  chan struct{}
}

func (p production) Close() error {
	p.cancel()
	err := p.PipeReader.Close()
	<-p.ended
	return err
}

func outputOf(ctx context.Context, node infradriver.Node, argv ...string) io.ReadCloser {
	return produced(ctx, func(ctx context.Context, out io.Writer) error {
		return node.Run(ctx, infradriver.Command{Argv: argv, Stdout: out})
	})
}

// verified withholds the end of a blob that does not match its digest, so that no reader takes it
// for whole and damage does not spread from master to master.
func verified(content io.ReadCloser, digest v1.Hash, size int64) io.ReadCloser {
	return &verifier{content, digest, size, sha256.New()}
}

type verifier struct {
	io.ReadCloser
	digest v1.Hash
	left   int64
	sum    hash.Hash
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.sum.Write(p[:n])
	v.left -= int64(n)
	if (v.left <= 0 || errors.Is(err, io.EOF)) && hex.EncodeToString(v.sum.Sum(nil)) != v.digest.Hex {
		return 0, fmt.Errorf("%s is damaged on the master that it is copied from: delete it there", blobPath(v.digest))
	}
	if v.left == 0 && err == nil {
		// The command is about to end by itself, which costs less than stopping it.
		_, err = io.Copy(io.Discard, v.ReadCloser)
	}
	return n, err
}

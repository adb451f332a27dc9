// Package command reads what a command on a node prints, and copies single files to and from one.
package command

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/slipway/slipway/pkg/infradriver"
)

// Output runs cmd and returns its standard output, also if it has failed.
func Output(ctx context.Context, node infradriver.Node, cmd infradriver.Command) (string, error) {
	var output strings.Builder
	cmd.Stdout = &output
	err := node.Run(ctx, cmd)
	return output.String(), err
}

// Modified returns when a file on the node was last written, by the node's own clock.
func Modified(ctx context.Context, node infradriver.Node, path string) (time.Time, error) {
	output, err := Output(ctx, node, infradriver.Command{Argv: []string{"stat", "-c", "%Y", path}})
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	return time.Unix(seconds, 0), err
}

// Download copies a file of the node's to a private one here.
func Download(ctx context.Context, node infradriver.Node, from, to string) error {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(node.Run(ctx, infradriver.Command{Argv: []string{"cat", from}, Stdout: file}), file.Close())
}

// Upload copies a file of this machine's to a private one on the node.
func Upload(ctx context.Context, node infradriver.Node, from, to string) error {
	file, err := LocalFile(from, to, 0o600)
	if err != nil {
		return err
	}
	return node.WriteFiles(ctx, file)
}

// LocalFile hashes a file of this machine's, which must then stay as it is until it has been written to a node.
func LocalFile(from, to string, mode fs.FileMode) (infradriver.File, error) {
	file := infradriver.File{Path: to, Mode: mode, Open: func() (io.ReadCloser, error) { return os.Open(from) }}
	content, err := file.Open()
	if err != nil {
		return file, err
	}
	sum := sha256.New()
	file.Size, err = io.Copy(sum, content)
	file.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return file, errors.Join(err, content.Close())
}

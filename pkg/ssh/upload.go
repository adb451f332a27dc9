package ssh

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// Upload installs files, making parent folders as needed. None appears until all have arrived and
// match their checksums; then each replaces its predecessor atomically, in the order given. A file
// that is already there is not sent, and only has its mode and owner corrected.
func (c *Client) Upload(ctx context.Context, files ...File) error {
	args, err := describeFiles(files)
	if err != nil || len(files) == 0 {
		return err
	}
	stdin, toHost := io.Pipe()
	fromHost, stdout := io.Pipe()
	sending := begin(func() (struct{}, error) {
		err := c.send(files, bufio.NewReader(fromHost), toHost)
		// The end of the input makes the host verify what it has, and remove it if it is incomplete.
		toHost.Close()
		_, _ = io.Copy(io.Discard, fromHost)
		return struct{}{}, err
	})
	var stderr bytes.Buffer
	err = c.Run(ctx, Command{Argv: script(receiveScript, "receive", args...), Stdin: stdin, Stdout: stdout, Stderr: &stderr})
	stdin.Close()
	stdout.Close()
	_, sendErr := sending.wait(ctx)

	var exit *ExitError
	var local *fileError
	switch {
	case !errors.As(err, &exit):
		return err
	case errors.As(sendErr, &local):
		return fmt.Errorf("upload to %s: %w", c.HostName(), local)
	}
	return fmt.Errorf("upload to %s: %s (%w)", c.HostName(), oneLine(stderr.String()), err)
}

// describeFiles returns the arguments of receive.sh.
func describeFiles(files []File) ([]string, error) {
	var args []string
	seen := map[string]bool{}
	for _, file := range files {
		sum, err := hex.DecodeString(file.SHA256)
		switch {
		case !path.IsAbs(file.Path) || path.Clean(file.Path) != file.Path || file.Path == "/" || strings.ContainsAny(file.Path, "\n\x00"):
			return nil, fmt.Errorf("cannot upload to %q: the path must be absolute, clean and on one line", file.Path)
		case seen[file.Path]:
			return nil, fmt.Errorf("cannot upload %s twice at once", file.Path)
		case err != nil || len(sum) != sha256.Size || file.Size < 0 || file.Open == nil:
			return nil, fmt.Errorf("cannot upload %s without its content, size and SHA-256", file.Path)
		}
		seen[file.Path] = true
		args = append(args, file.Path, octalMode(file.Mode), strconv.FormatInt(file.Size, 10), hex.EncodeToString(sum))
	}
	return args, nil
}

func octalMode(mode fs.FileMode) string {
	bits := uint64(mode.Perm())
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return strconv.FormatUint(bits, 8)
}

// send is the other side of receive.sh.
func (c *Client) send(files []File, fromHost *bufio.Reader, toHost io.Writer) error {
	line, err := fromHost.ReadString('\n')
	if err != nil {
		return err
	}
	ways, numbers, _ := strings.Cut(line, ":")
	var wanted []*source
	for number := range strings.FieldsSeq(numbers) {
		i, err := strconv.Atoi(number)
		if err != nil || i < 0 || i >= len(files) {
			return fmt.Errorf("the host asked for file %q", number)
		}
		s := &source{File: files[i]}
		defer s.close()
		wanted = append(wanted, s)
	}

	way, write := "plain", sendPlain
	if len(wanted) > 0 && strings.Contains(ways, "gzip") && compressionPays(wanted) {
		way, write = "gzip", sendCompressed
	}
	c.link.dialer.logf("sending %d of %d files to %s (%s)", len(wanted), len(files), c.HostName(), way)
	if _, err := io.WriteString(toHost, way+"\n"); err != nil {
		return err
	}
	return write(wanted, toHost)
}

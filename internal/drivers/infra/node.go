package infra

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Node is a running machine, used as root. Its methods may be called concurrently.
type Node interface {
	// Run runs a command to its end. A non-zero exit is a *CommandError. Cancelling ctx stops
	// the command on the node.
	Run(ctx context.Context, cmd Command) error
	// WriteFiles installs files, making parent folders as needed. None appears until all have
	// arrived; then each replaces its predecessor atomically, in the order given.
	WriteFiles(ctx context.Context, files ...File) error
}

// Command is a program and its arguments, which no shell interprets. Any stream may be nil.
type Command struct {
	Argv           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Independent has a later run wait for the command, when it ends what else this one has left at work.
	Independent bool
}

// Script returns the command that runs a fixed shell program with args as its parameters.
// name stands for the program in logs and errors.
func Script(name, program string, args ...string) Command {
	return Command{Argv: append([]string{"sh", "-c", program, name}, args...)}
}

// String returns the command as it would be typed, with a Script shown by its name.
func (c Command) String() string {
	argv := c.Argv
	if i := slices.Index(argv, "sh"); i >= 0 && len(argv) > i+3 && argv[i+1] == "-c" {
		argv = slices.Concat(argv[:i], argv[i+3:])
	}
	return shellescape.QuoteCommand(argv)
}

// CommandError is a command that ran and failed.
type CommandError struct {
	// Node is not in the message, as whoever reports an error puts the host before it.
	Node     string
	Command  string
	ExitCode int
	// Stderr is the end of what the command wrote there.
	Stderr string
}

func (e *CommandError) Error() string {
	const longest = 160
	command := e.Command
	if len(command) > longest {
		command = strings.ToValidUTF8(command[:longest], "") + "..."
	}
	message := fmt.Sprintf("`%s` exited with %d", command, e.ExitCode)
	if stderr := strings.TrimSpace(e.Stderr); stderr != "" {
		message += ":\n" + stderr
	}
	return message
}

// File is content to install on a node, owned by root.
type File struct {
	// Path is absolute, with forward slashes.
	Path string
	Mode fs.FileMode
	Size int64
	// SHA256 is the content's checksum, in hex.
	SHA256 string
	Open   func() (io.ReadCloser, error)
}

// NewFile returns a File that holds data.
func NewFile(path string, mode fs.FileMode, data []byte) File {
	sum := sha256.Sum256(data)
	return File{
		Path: path, Mode: mode, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:]),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// StagedPath is where a file waits until it is whole. It is hidden, because kubelet and containerd load
// whatever else appears in their folders.
func StagedPath(file File) string {
	return path.Join(path.Dir(file.Path), "."+path.Base(file.Path)+".slipway-new")
}

package containers

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/series"
)

// containerNode runs commands through the engine's exec calls, so the container needs no sshd.
type containerNode struct {
	engine   *engine.Engine
	id, name string
	series   *series.Node
}

func (n *containerNode) Run(ctx context.Context, cmd infra.Command) error {
	return n.series.Command(ctx, n.run, cmd)
}

func (n *containerNode) run(ctx context.Context, cmd infra.Command) error {
	// The engine cannot stop an exec, so each carries a mark by which its processes are found.
	mark := "SLIPWAY_COMMAND=" + rand.Text()
	err := n.exec(ctx, cmd, mark)
	if err == nil || ctx.Err() == nil {
		return err
	}
	stopCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = n.exec(stopCtx, infra.Script("stop-command", stopCommandScript, mark)) // the cancellation is the error to report
	return context.Cause(ctx)
}

func (n *containerNode) exec(ctx context.Context, cmd infra.Command, env ...string) error {
	// An image's variables may name start-up files, and bash reads ~/.bashrc on a socket if SHLVL is low.
	env = append(env, "LC_ALL=C", "BASH_ENV=", "ENV=", "SHLVL=2")
	created, err := n.engine.ExecCreate(ctx, n.id, client.ExecCreateOptions{
		User: "0", Cmd: cmd.Argv, Env: env,
		AttachStdin: cmd.Stdin != nil, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return fmt.Errorf("run a command in the container: %w", err)
	}
	stream, err := n.engine.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return fmt.Errorf("run a command in the container: %w", err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()

	input := &watchedReader{Reader: cmd.Stdin, failed: make(chan error, 1)}
	if cmd.Stdin != nil {
		go func() {
			// A command may exit without reading everything; its exit code tells.
			_, _ = io.Copy(stream.Conn, input)
			_ = stream.CloseWrite()
		}()
	}
	stdout, stderr, end := infra.Outputs(cmd)
	_, copyErr := stdcopy.StdCopy(stdout, stderr, stream.Reader)
	select {
	case err := <-input.failed:
		return fmt.Errorf("read the command's input: %w", err)
	default:
	}
	// The engine resets the connection of a command that left input unread.
	if copyErr != nil && (cmd.Stdin == nil || ctx.Err() != nil) {
		return fmt.Errorf("read the command's output: %w", copyErr)
	}
	code, err := n.exitCode(ctx, created.ID)
	if err != nil {
		return errors.Join(copyErr, err)
	}
	if code != 0 {
		return &infra.CommandError{Node: n.name, Command: cmd.String(), ExitCode: code, Stderr: end.String()}
	}
	return nil
}

// exitCode allows for the engine noting an exit a moment after the streams have closed.
func (n *containerNode) exitCode(ctx context.Context, execID string) (code int, err error) {
	pauses := wait.Backoff{Duration: time.Millisecond, Factor: 2, Cap: 200 * time.Millisecond, Steps: math.MaxInt}
	err = pauses.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		state, err := n.engine.ExecInspect(ctx, execID, client.ExecInspectOptions{})
		if err != nil {
			return false, fmt.Errorf("read the command's exit code: %w", err)
		}
		code = state.ExitCode
		return !state.Running, nil
	})
	return code, err
}

// watchedReader tells a failure to read a command's input from a failure to deliver it.
type watchedReader struct {
	io.Reader
	failed chan error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failed <- err
	}
	return n, err
}

func (n *containerNode) WriteFiles(ctx context.Context, files ...infra.File) error {
	if len(files) == 0 {
		return nil
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	go func() { writer.CloseWithError(writeStaged(writer, files)) }()
	cmd := infra.Script("unpack", unpackScript, paths...)
	cmd.Stdin = reader
	return n.series.Change(ctx, n.run, cmd)
}

func writeStaged(w io.Writer, files []infra.File) error {
	archive := tar.NewWriter(w)
	buffer := make([]byte, 1<<20)
	for _, file := range files {
		header := &tar.Header{Name: infra.StagedPath(file)[1:], Mode: int64(file.Mode.Perm()), Size: file.Size}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		// Hiding WriteTo makes the copy use the large buffer.
		_, err = io.CopyBuffer(archive, struct{ io.Reader }{content}, buffer)
		if err = errors.Join(err, content.Close()); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return archive.Close()
}

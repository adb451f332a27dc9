package series

import (
	"bytes"
	"io"
	"reflect"

	"github.com/slipway/slipway/internal/drivers/infra"
)

// withConfirmation gives cmd the streams that answer tagged.sh: its empty line is taken off the
// output, and only then does one go ahead of the input. release ends the wait for it.
func withConfirmation(cmd infra.Command) (_ infra.Command, release func()) {
	answer, answering := io.Pipe()
	stdout := &confirmer{to: cmd.Stdout, answer: answering}
	// A driver takes turns between the two streams only if it sees that they are one writer.
	if cmd.Stdout != nil && reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr {
		cmd.Stderr = stdout
	}
	if cmd.Stdout = stdout; cmd.Stdin == nil {
		cmd.Stdin = answer
	} else {
		cmd.Stdin = io.MultiReader(answer, cmd.Stdin)
	}
	return cmd, func() { _ = answer.Close() }
}

type confirmer struct {
	to       io.Writer
	answer   io.WriteCloser
	answered bool
}

func (c *confirmer) Write(data []byte) (int, error) {
	rest := data
	// Any other start is the engine's word on a shell that it could not run.
	if !c.answered && bytes.HasPrefix(data, []byte("\n")) {
		c.answered, rest = true, data[1:]
		go func() {
			_, _ = io.WriteString(c.answer, "\n") // it fails only once the command is over
			_ = c.answer.Close()
		}()
	}
	if c.to == nil || len(rest) == 0 {
		return len(data), nil
	}
	n, err := c.to.Write(rest)
	return n + len(data) - len(rest), err
}

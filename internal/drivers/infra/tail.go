package infra

import (
	"bytes"
	"io"
)

// Tail keeps the end of a stream, for error messages.
type Tail struct {
	data []byte
	cut  bool
}

const tailSize = 2 << 10

func (t *Tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if extra := len(t.data) - tailSize; extra > 0 {
		t.data, t.cut = append(t.data[:0], t.data[extra:]...), true
	}
	return len(p), nil
}

func (t *Tail) String() string {
	if _, whole, ok := bytes.Cut(t.data, []byte("\n")); t.cut && ok && len(whole) > 0 {
		return string(whole)
	}
	return string(t.data)
}

// Outputs returns writers for a command's two streams that are never nil, and the end of the second.
func Outputs(cmd Command) (stdout, stderr io.Writer, end *Tail) {
	end = &Tail{}
	stdout, stderr = io.Discard, end
	if cmd.Stdout != nil {
		stdout = cmd.Stdout
	}
	if cmd.Stderr != nil {
		stderr = io.MultiWriter(end, cmd.Stderr)
	}
	return stdout, stderr, end
}

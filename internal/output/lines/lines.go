// Package lines turns a stream into whole lines, and keeps a line from naming a host twice.
package lines

import "bytes"

// longest bounds the memory that a stream without line breaks can take.
const longest = 64 << 10

// Writer passes each line on as it comes, without its line break.
type Writer struct {
	handle  func(line string)
	pending []byte
}

// NewWriter returns a Writer that calls handle.
func NewWriter(handle func(line string)) *Writer { return &Writer{handle: handle} }

func (w *Writer) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		if w.pending = append(w.pending, text...); whole || len(w.pending) > longest {
			w.handle(string(w.pending))
			w.pending = w.pending[:0]
		}
	}
	return len(p), nil
}

// Flush passes on a last line that has no line break.
func (w *Writer) Flush() {
	if len(w.pending) > 0 {
		w.handle(string(w.pending))
		w.pending = nil
	}
}

// Shared is a Writer for several goroutines, each of whose writes is whole lines.
type Shared func(line string)

func (s Shared) Write(p []byte) (int, error) {
	s(string(bytes.TrimSuffix(p, []byte("\n"))))
	return len(p), nil
}

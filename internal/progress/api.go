// Package progress shows the events of a run to the user and keeps them in a log.
package progress

import (
	"errors"
	"io"

	"github.com/slipway/slipway/pkg/processor"
)

// Options adjusts a Display.
type Options struct{ Debug bool }

// Display renders events.
type Display struct{}

// New returns a Display that writes to w.
func New(w io.Writer, opts Options) *Display { return &Display{} }

// Handle shows one event.
func (d *Display) Handle(processor.Event) {}

// Close draws the final state.
func (d *Display) Close() {}

// Log is the full record of one run.
type Log struct{}

// OpenLog starts a new log in dir.
func OpenLog(dir, cluster, verb string) (*Log, error) { return nil, errors.ErrUnsupported }

// Handle records one event.
func (l *Log) Handle(processor.Event) {}

// Path names the file.
func (l *Log) Path() string { return "" }

// Close closes the file.
func (l *Log) Close() error { return nil }

// Package progress shows the events of a run to the user and keeps them in a log.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	textlines "github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/pkg/processor"
)

const (
	frameInterval = 100 * time.Millisecond
	// maxBacklog bounds the lines that wait for a stalled reader. Past it only
	// plans, warnings and failures are kept.
	maxBacklog = 20000
)

// Options adjusts a Display.
type Options struct {
	// Debug also shows the commands that are run, and their output.
	Debug bool
	// JSON shows the plan as one line of JSON.
	JSON bool
}

// view is one way to show a run. Its methods are never called at the same time.
type view interface {
	// apply takes in an event and returns the lasting lines that it causes.
	apply(e processor.Event) []string
	// frame returns what to write in order to print lines and bring the rest up to date.
	frame(lines []string, now time.Time, last bool) string
	// erase returns what to write in order to remove all that is not lasting.
	erase() string
}

// Display renders events: as a live block on a terminal, as plain lines elsewhere.
// It writes from a goroutine of its own, so that a slow reader cannot hold up the run.
type Display struct {
	out  io.Writer
	opts Options

	// asking is held for the length of a Pause.
	asking sync.Mutex
	// writing is held by whoever uses out. It is taken before mu.
	writing sync.Mutex

	mu      sync.Mutex
	view    view
	backlog []string
	dropped int
	paused  bool
	closed  bool

	wake, stopped chan struct{}
}

// New returns a Display that writes to w until it is closed.
func New(w io.Writer, opts Options) *Display {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" || !enableEscapes(file) {
		return start(w, newPlain(), opts)
	}
	return start(w, newLive(func() (int, int) { return terminalSize(file) }, os.Getenv("NO_COLOR") == ""), opts)
}

func terminalSize(file *os.File) (width, height int) {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

func start(w io.Writer, v view, opts Options) *Display {
	d := &Display{out: w, opts: opts, view: v, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	go d.draw()
	return d
}

// Handle shows one event. It is safe for concurrent use, and does nothing after Close.
func (d *Display) Handle(e processor.Event) {
	if e.Kind == processor.EventDebug && !d.opts.Debug {
		return
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	if e.Kind == processor.EventFailed || e.Kind == processor.EventWarning {
		e.Message = textlines.WithoutHost(e.Message, e.Node)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	var lines []string
	switch {
	case e.Kind != processor.EventPlan:
		lines = d.view.apply(e)
	case d.opts.JSON:
		lines = jsonPlan(e.Changes)
	default:
		lines = shortPlan(e.Changes)
	}
	switch {
	case len(lines) == 0:
	case len(d.backlog) >= maxBacklog && e.Kind != processor.EventWarning && e.Kind != processor.EventFailed && e.Kind != processor.EventPlan:
		d.dropped += len(lines)
	default:
		d.backlog = append(d.backlog, lines...)
		d.nudge()
	}
}

// Pause clears the live block and writes nothing while ask runs, which should leave the cursor at
// the start of a line. Events that come meanwhile are shown afterwards. Calls take turns.
func (d *Display) Pause(ask func()) {
	d.asking.Lock()
	defer d.asking.Unlock()
	d.writeFrame() // the question may be about the latest lines
	d.setPaused(true)
	defer d.setPaused(false)
	ask()
}

func (d *Display) setPaused(paused bool) {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.mu.Lock()
	var text string
	if d.paused = paused; paused && !d.closed {
		text = d.view.erase()
	}
	d.mu.Unlock()
	d.write(text)
	d.nudge()
}

// Close writes what is left and returns with the cursor at the start of a fresh line.
// It may be called more than once.
func (d *Display) Close() {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.nudge()
	<-d.stopped
}

func (d *Display) nudge() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *Display) draw() {
	defer close(d.stopped)
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-d.wake:
		}
		if last := d.writeFrame(); last {
			return
		}
	}
}

func (d *Display) writeFrame() (last bool) {
	d.writing.Lock()
	defer d.writing.Unlock()
	text, last := d.nextFrame()
	d.write(text)
	return last
}

func (d *Display) write(text string) {
	if text != "" {
		// A reader that went away is no reason to stop the run.
		_, _ = io.WriteString(d.out, text)
	}
}

func (d *Display) nextFrame() (text string, last bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Close does not wait for a question that an interrupted user will never answer.
	if d.paused && !d.closed {
		return "", false
	}
	lines := d.backlog
	if d.dropped > 0 {
		lines = append(lines, fmt.Sprintf("%s: %d lines left out because the output was not read; the log has them", operator, d.dropped))
	}
	d.backlog, d.dropped = nil, 0
	return d.view.frame(lines, time.Now(), d.closed), d.closed
}

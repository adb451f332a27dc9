package progress

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/slipway/slipway/pkg/processor"
)

// Timeline remembers when each node was in each phase and step. It is safe for concurrent use.
type Timeline struct {
	mu    sync.Mutex
	began time.Time
	// nodes are in the order of their first events, after the operator's side.
	nodes []string
	spans []*span
	open  map[spanKey]*span
}

type spanKind string

const (
	phaseSpan spanKind = "phase"
	stepSpan  spanKind = "step"
	waitSpan  spanKind = "wait"
)

type spanKey struct {
	work
	kind spanKind
}

type span struct {
	spanKey
	name     string
	from, to time.Time
	failed   bool
}

// NewTimeline starts the clock of a run.
func NewTimeline(began time.Time) *Timeline {
	return &Timeline{began: began, nodes: []string{""}, open: map[spanKey]*span{}}
}

// Handle takes in one event.
func (t *Timeline) Handle(e processor.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := work{e.Node, e.Phase}
	switch e.Kind {
	case processor.EventNode:
		t.lane(e.Node)
	case processor.EventWaiting:
		t.begin(spanKey{at, waitSpan}, waitingFor(e.Message), e.Time)
	case processor.EventStarted:
		t.end(spanKey{at, waitSpan}, e)
		t.begin(spanKey{at, phaseSpan}, e.Phase, e.Time)
	case processor.EventStep:
		// A step outside any phase has nothing to end it.
		if t.open[spanKey{at, phaseSpan}] != nil {
			t.begin(spanKey{at, stepSpan}, summary(e.Message), e.Time)
		}
	case processor.EventDone, processor.EventSkipped, processor.EventFailed:
		for _, kind := range []spanKind{stepSpan, waitSpan, phaseSpan} {
			t.end(spanKey{at, kind}, e)
		}
	default:
	}
}

func (t *Timeline) lane(node string) int {
	if !slices.Contains(t.nodes, node) {
		t.nodes = append(t.nodes, node)
	}
	return slices.Index(t.nodes, node)
}

func (t *Timeline) begin(key spanKey, name string, now time.Time) {
	t.end(key, processor.Event{Time: now})
	t.lane(key.node)
	t.open[key] = &span{spanKey: key, name: name, from: now}
	t.spans = append(t.spans, t.open[key])
}

func (t *Timeline) end(key spanKey, e processor.Event) {
	if open := t.open[key]; open != nil {
		open.to, open.failed = e.Time, e.Kind == processor.EventFailed
		delete(t.open, key)
	}
}

// until returns the end of a span, which for one that was cut off is the end of the run.
func (s *span) until(ended time.Time) time.Time {
	if s.to.IsZero() {
		return ended
	}
	return s.to
}

// Summary gives, for each phase that had work, the time during which any node was in it. It is
// empty if none had any.
func (t *Timeline) Summary(ended time.Time) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var phases []string
	busy, counted := map[string]time.Duration{}, map[string]time.Time{}
	for _, each := range t.spans { // in the order of their starts
		if each.kind != phaseSpan {
			continue
		}
		if !slices.Contains(phases, each.name) {
			phases = append(phases, each.name)
		}
		from := slices.MaxFunc([]time.Time{each.from, counted[each.name]}, time.Time.Compare)
		if to := each.until(ended); to.After(from) {
			busy[each.name], counted[each.name] = busy[each.name]+to.Sub(from), to
		}
	}
	var times []string
	for _, phase := range phases {
		times = append(times, phase+" "+formatDuration(busy[phase]))
	}
	if len(times) == 0 {
		return nil
	}
	return append([]string{"Took " + formatDuration(ended.Sub(t.began)) + ":"}, fill(times, ",", "  ")...)
}

// traceEvent is one entry of the Trace Event Format. Its times are in microseconds.
type traceEvent struct {
	Name     string    `json:"name"`
	Category spanKind  `json:"cat,omitempty"`
	Type     string    `json:"ph"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Start    int64     `json:"ts"`
	Length   int64     `json:"dur"`
	Args     traceArgs `json:"args,omitzero"`
}

type traceArgs struct {
	Name   string `json:"name,omitempty"`
	Order  int    `json:"sort_index,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// WriteTrace writes the run as Perfetto and Chrome read it: a track for each node, with the steps under their phases.
func (t *Timeline) WriteTrace(w io.Writer, title string, ended time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	const process = 1
	events := []traceEvent{{Name: "process_name", Type: "M", Process: process, Args: traceArgs{Name: title}}}
	for i, node := range t.nodes {
		events = append(events,
			traceEvent{Name: "thread_name", Type: "M", Process: process, Thread: i + 1, Args: traceArgs{Name: nodeName(processor.Event{Node: node})}},
			traceEvent{Name: "thread_sort_index", Type: "M", Process: process, Thread: i + 1, Args: traceArgs{Order: i + 1}})
	}
	for _, each := range t.spans {
		// Both ends are rounded, not the length, or a step could stick out of its phase.
		from, to := each.from.Sub(t.began).Microseconds(), each.until(ended).Sub(t.began).Microseconds()
		events = append(events, traceEvent{
			Name: each.name, Category: each.kind, Type: "X", Process: process, Thread: t.lane(each.node) + 1,
			Start: from, Length: to - from, Args: traceArgs{Failed: each.failed},
		})
	}
	if err := json.NewEncoder(w).Encode(map[string][]traceEvent{"traceEvents": events}); err != nil {
		return fmt.Errorf("write the trace: %w", err)
	}
	return nil
}

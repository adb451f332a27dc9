package processor

import (
	"sync"
	"time"
)

// emitter hands events to the caller one at a time, in order.
type emitter struct {
	mutex  sync.Mutex
	handle func(Event)
	// warned keeps a phase that looks more than once from repeating itself.
	warned map[[3]string]bool
}

func (e *emitter) emit(event Event) {
	if e.handle == nil {
		return
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if event.Kind == EventWarning {
		key := [3]string{event.Phase, event.Node, event.Message}
		if e.warned[key] {
			return
		} else if e.warned == nil {
			e.warned = map[[3]string]bool{}
		}
		e.warned[key] = true
	}
	event.Time = time.Now()
	e.handle(event)
}

// reporter emits the events of one phase on one node.
type reporter struct {
	*emitter
	phase, node string
}

func (r reporter) say(kind EventKind, message string) {
	r.emit(Event{Kind: kind, Phase: r.phase, Node: r.node, Message: message})
}

func (r reporter) Step(what string)    { r.say(EventStep, what) }
func (r reporter) Warn(message string) { r.say(EventWarning, message) }
func (r reporter) Log(text string)     { r.say(EventDebug, text) }

func (r reporter) Waiting(what string) { r.say(EventWaiting, what) }
func (r reporter) Started()            { r.say(EventStarted, "") }
func (r reporter) Done()               { r.say(EventDone, "") }
func (r reporter) Skipped()            { r.say(EventSkipped, "") }
func (r reporter) Failed(cause error)  { r.say(EventFailed, cause.Error()) }

func (r reporter) Bytes(what string, done, total int64) {
	r.emit(Event{Kind: EventBytes, Phase: r.phase, Node: r.node, Message: what, Done: done, Total: total})
}

package progress

import (
	"strings"
	"time"

	"github.com/slipway/slipway/pkg/processor"
)

// bytesInterval is the least time between two plain lines about one transfer.
const bytesInterval = 5 * time.Second

// plain is the view for files and pipes: lines that start with their node, and no escape codes.
type plain struct {
	started   map[work]time.Time
	transfers map[transferKey]transferReport
}

type work struct{ node, phase string }

type transferKey struct {
	work
	label string
}

// transferReport is when a transfer began or was last reported, and whether as complete.
type transferReport struct {
	at       time.Time
	complete bool
}

func newPlain() *plain {
	return &plain{started: map[work]time.Time{}, transfers: map[transferKey]transferReport{}}
}

func (p *plain) apply(e processor.Event) []string {
	var text string
	switch e.Kind {
	case processor.EventNode:
		text = join(": ", "roles", summary(e.Message))
	case processor.EventWaiting:
		text = waitingFor(e.Message)
	case processor.EventStarted:
		p.started[work{e.Node, e.Phase}] = e.Time
		text = join(": ", "started", summary(e.Message))
	case processor.EventStep:
		return prefixed(origin(e), e.Message)
	case processor.EventBytes:
		if !p.worthALine(e) {
			return nil
		}
		text = join(": ", summary(e.Message), formatBytes(e.Done, e.Total))
	case processor.EventDone:
		text = "done"
		if since, ok := p.started[work{e.Node, e.Phase}]; ok {
			text += " in " + formatDuration(e.Time.Sub(since))
		}
	case processor.EventSkipped:
		text = "nothing to do"
	case processor.EventFailed:
		text = join(": ", "failed", summary(e.Message))
	case processor.EventWarning:
		return prefixed(origin(e)+"warning: ", e.Message)
	case processor.EventDebug:
		return prefixed(origin(e)+"debug: ", e.Message)
	default:
		return nil
	}
	return []string{origin(e) + text}
}

// worthALine passes the end of a transfer once, and until then one count per interval.
func (p *plain) worthALine(e processor.Event) bool {
	key := transferKey{work{e.Node, e.Phase}, e.Message}
	last, seen := p.transfers[key]
	complete := e.Total > 0 && e.Done >= e.Total
	switch {
	case complete && last.complete:
		return false
	case !complete && (!seen || last.complete):
		p.transfers[key] = transferReport{at: e.Time}
		return false
	case !complete && e.Time.Sub(last.at) < bytesInterval:
		return false
	}
	p.transfers[key] = transferReport{at: e.Time, complete: complete}
	return true
}

func (p *plain) frame(lines []string, _ time.Time, _ bool) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

func (p *plain) erase() string { return "" }

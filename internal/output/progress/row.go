package progress

import (
	"cmp"
	"slices"
	"time"

	"github.com/slipway/slipway/pkg/processor"
)

// status is how a row stands. When not all rows fit, the lowest are shown.
type status int

const (
	failed status = iota
	active
	waiting
	pending
	done
	statuses
)

func (s status) String() string {
	return [statuses]string{"failed", "active", "waiting", "pending", "done"}[s]
}

// row is what the live block knows of one node.
type row struct {
	name          string
	status        status
	phase, detail string
	// open lists the phases that have started and not ended; the operator's side may run several.
	open []string
	// transfers holds the counts of the current step, by label.
	transfers   map[string]byteCount
	newestLabel string
	first, last time.Time
	// worked is set once any phase has had something to do.
	worked bool
}

type byteCount struct{ done, total int64 }

func (r *row) apply(e processor.Event) {
	if r.status == failed {
		return
	}
	phase := printable(e.Phase)
	switch e.Kind {
	case processor.EventNode:
		if r.status == pending {
			r.detail = summary(e.Message)
		}
		return
	case processor.EventWaiting:
		r.set(waiting, phase, waitingFor(e.Message))
	case processor.EventStarted:
		r.open = append(r.open, phase)
		r.set(active, phase, summary(e.Message))
	case processor.EventStep:
		r.set(active, phase, summary(e.Message))
	case processor.EventBytes:
		if r.status != active || r.phase != phase {
			r.set(active, phase, "")
		}
		r.newestLabel = summary(e.Message)
		r.transfers[e.Message] = byteCount{e.Done, e.Total}
	case processor.EventDone, processor.EventSkipped:
		r.end(phase, e.Kind == processor.EventSkipped)
	case processor.EventFailed:
		r.set(failed, phase, cmp.Or(summary(e.Message), "failed"))
	default:
		return
	}
	if r.first.IsZero() {
		r.first = e.Time
	}
	r.last = e.Time
}

func (r *row) set(s status, phase, detail string) {
	r.status, r.phase, r.detail = s, phase, detail
	r.transfers, r.newestLabel = map[string]byteCount{}, ""
}

func (r *row) end(phase string, skipped bool) {
	r.open = slices.DeleteFunc(r.open, func(open string) bool { return open == phase })
	r.worked = r.worked || !skipped
	switch {
	case len(r.open) == 0 && !r.worked:
		r.set(done, phase, "nothing to do")
	case len(r.open) == 0:
		r.set(done, phase, "done")
	case r.phase == phase:
		r.set(active, r.open[len(r.open)-1], "")
	}
}

// counts adds up the transfers. The total is left out unless all of them know theirs.
func (r *row) counts() string {
	if len(r.transfers) == 0 {
		return ""
	}
	var sum byteCount
	known := true
	for _, t := range r.transfers {
		sum.done += t.done
		sum.total += t.total
		known = known && t.total > 0
	}
	if !known {
		sum.total = 0
	}
	return formatBytes(sum.done, sum.total)
}

func (r *row) elapsed(now time.Time) string {
	switch r.status {
	case pending:
		return ""
	case active, waiting:
		return formatDuration(now.Sub(r.first))
	default:
		return formatDuration(r.last.Sub(r.first))
	}
}

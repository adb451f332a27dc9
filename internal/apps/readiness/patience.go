package readiness

import (
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	// imagePatience lets kubelet try a pull again.
	imagePatience = 20 * time.Second
	// blockedPatience is for a provisioner or a device plugin that has only just become ready.
	blockedPatience = 30 * time.Second
	// retriedPatience outlasts the longest pause between two of kubelet's attempts to mount.
	retriedPatience = 150 * time.Second
	// crashes is how often a container may exit while it waits for what it needs.
	crashes = 3
)

// Patience tells, from one look after another, the faults that will not heal. The zero value is ready to use.
type Patience struct {
	since map[kube.Key]sighting
	// moved is when an object was last seen on its way.
	moved time.Time
}

type sighting struct {
	kind FaultKind
	time time.Time
	// restarts is the count when an object was last seen on its way.
	restarts int32
}

// Hopeless returns those of all applications' objects on which waiting is lost. While anything is
// on its way, it may be what the others need.
func (p *Patience) Hopeless(waiting []Waiting, now time.Time) (hopeless []Waiting) {
	seen, moving := map[kube.Key]sighting{}, len(waiting) < len(p.since)
	for _, each := range waiting {
		before, known := p.since[each.Key]
		switch {
		case each.Fault != nil && (!known || before.kind != each.Fault.Kind || before.time.IsZero()):
			before = sighting{each.Fault.Kind, now, each.Fault.Restarts}
		case each.Fault != nil:
		// Between two crashes, a container runs.
		case before.kind != Crashing:
			before, moving = sighting{}, true
		}
		seen[each.Key] = before
	}
	if p.since = seen; moving {
		p.moved = now
	}
	for _, each := range waiting {
		if each.Fault == nil {
			continue
		}
		first := seen[each.Key]
		if moving {
			first.restarts = each.Fault.Restarts
			seen[each.Key] = first
		}
		if lasts(each.Fault, first, now.Sub(first.time), now.Sub(p.moved)) {
			hopeless = append(hopeless, each)
		}
	}
	return hopeless
}

func lasts(fault *Fault, first sighting, age, calm time.Duration) bool {
	switch fault.Kind {
	case MissingImage:
		return age >= imagePatience
	case Crashing:
		return fault.Restarts >= crashes && fault.Restarts > first.restarts
	case Blocked:
		return min(age, calm) >= blockedPatience
	case Retried:
		return min(age, calm) >= retriedPatience
	}
	return true
}

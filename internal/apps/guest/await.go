package guest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/output/mask"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/plan"
)

const (
	// patience is how long nothing may move, unless the run has a time limit of its own.
	patience   = 10 * time.Minute
	shownLines = 15
)

// awaitedNames leaves out the applications that a command about nodes does not answer for.
func awaitedNames(state *run.State, due []desired.Image) (names []string) {
	request := state.Request
	for _, each := range state.Applications() {
		name := state.NameOf(each)
		runs := slices.ContainsFunc(due, func(d desired.Image) bool { return d.Name == each.Name })
		// With no application to bring a pod network, nothing in this run does.
		if each.IsAddon() && (len(awaitableAddons(state)) == 0 || (!state.HasPodNetwork() && len(state.OwnApplications()) == 0)) {
			continue
		}
		if !request.NoWait && (runs || request.AllApps || request.Awaited == name || state.Plan.MustSurvive(name)) {
			names = append(names, name)
		}
	}
	return names
}

// awaitableAddons is empty while a node is out of reach, or broken and about to go, since its pods of them cannot become ready.
func awaitableAddons(state *run.State) (names []string) {
	if slices.ContainsFunc(state.Nodes, func(m *run.Member) bool {
		if m.Intent == plan.Remove || m.Intent == plan.Forget {
			return m.Err == nil && m.Object != nil && !kube.Ready(m.Object)
		}
		return m.Err != nil && !m.Intent.Destroys()
	}) {
		return nil
	}
	for _, choice := range state.Addons {
		names = append(names, choice.Name)
	}
	return names
}

// mayNotBeReady trusts the plan's look only while the run has changed nothing.
func mayNotBeReady(state *run.State, names []string) bool {
	found := state.Plan.Found
	return state.Changed.Load() || len(state.Plan.Due) > 0 || !found.Listed || slices.ContainsFunc(found.All, func(seen readiness.Seen) bool {
		return slices.Contains(names, seen.Name) && (!seen.Ready() || !seen.Current.Ready || len(seen.Unproven(time.Now())) > 0)
	})
}

// ranNow has the names of the applications whose commands this pass has run.
type ranNow struct{ sync.Map }

// waiter waits for applications together, since one may need another.
type waiter struct {
	task *run.Task
	all  []inventory.Inventory
	seen []readiness.Seen
	readiness.Patience
	// shown has each object's last progress, and moved is when any changed.
	shown map[kube.Key]string
	moved time.Time
}

func await(ctx context.Context, task *run.Task, names []string) error {
	state := task.State()
	// Pods may be waiting for that node, and the run fails anyway.
	if state.Failed.Load() != nil || slices.ContainsFunc(state.Members(), func(m *run.Member) bool { return m.Err != nil && state.Request.AllApps }) {
		return nil
	}
	all, err := inventory.All(ctx, state.API)
	if err != nil {
		return err
	}
	w := &waiter{task: task, shown: map[kube.Key]string{}, moved: time.Now()}
	w.all = slices.DeleteFunc(all, func(inv inventory.Inventory) bool { return !slices.Contains(names, inv.Name) })
	_, limited := ctx.Deadline()
	for began := time.Now(); ; {
		waiting, err := w.look(ctx)
		switch hopeless := len(w.Hopeless(waiting, time.Now())) > 0; {
		case err == nil && len(waiting) == 0:
			return w.conclude(ctx)
		case hopeless:
			return w.failure(ctx, withFaults(waiting), nil)
		case !limited && time.Since(w.moved) > patience:
			return w.failure(ctx, waiting, errors.Join(fmt.Errorf("nothing has moved for %s; --timeout allows longer", patience), err))
		}
		// Briskly at first, and then without loading the API.
		if cause := run.Pause(ctx, min(2*time.Second, 2*run.Briskly+time.Since(began)/20)); errors.Is(cause, context.DeadlineExceeded) {
			return w.failure(context.WithoutCancel(ctx), waiting, cause)
		} else if cause != nil {
			return cause
		}
	}
}

// look returns an error if an application could not be read, which may pass.
func (w *waiter) look(ctx context.Context) (waiting []readiness.Waiting, err error) {
	var now []readiness.Seen
	for i, inv := range w.all {
		seen := readiness.Look(ctx, w.task.State().API, inv)
		if err = errors.Join(err, seen.Err); seen.Err != nil && w.seen != nil {
			seen = w.seen[i]
		} else if seen.Err == nil {
			err = errors.Join(err, guard.ReplaceStuckPods(ctx, w.task, seen))
		}
		now, waiting = append(now, seen), slices.Concat(waiting, readiness.Check(seen).Waiting, seen.Unproven(time.Now()))
	}
	w.seen = now
	for _, each := range waiting {
		if w.shown[each.Key] != each.Progress {
			w.shown[each.Key], w.moved = each.Progress, time.Now()
			w.task.Await("wait for " + each.Object.String() + " (" + each.Progress + ")")
		}
	}
	return waiting, err
}

// conclude notes the versions as ready.
func (w *waiter) conclude(ctx context.Context) error {
	state := w.task.State()
	for _, seen := range w.seen {
		inv, lost := seen.Inventory, readiness.Check(seen).Lost
		if _, ran := run.Shared[ranNow](w.task).Load(inv.Name); len(lost) > 0 && !ran {
			state.Again.Store(true) // the plan could not see it
			continue
		} else if len(lost) == 0 && inv.Current.Ready {
			continue
		}
		// What has gone straight after the commands, the application itself has taken away.
		inv.Objects = slices.DeleteFunc(slices.Clone(inv.Objects), func(o inventory.Object) bool { return slices.Contains(lost, o) })
		inv.Current.Ready = true
		if err := inv.Save(ctx, state.API); err != nil {
			return err
		}
	}
	return nil
}

func (w *waiter) failure(ctx context.Context, waiting []readiness.Waiting, cause error) error {
	failures := []error{cause}
	for _, seen := range w.seen {
		own := slices.DeleteFunc(slices.Clone(waiting), func(each readiness.Waiting) bool { return seen.Live[each.Key] == nil })
		if len(own) > 0 {
			failures = append(failures, errors.New(seen.Current.Image+" is not ready:"+describe(ctx, w.task, own)+wayBack(w.task, seen.Inventory)))
		}
	}
	return errors.Join(failures...)
}

// explain adds to the failure of a command, such as `helm --wait`, what the cluster knows of its cause.
func explain(ctx context.Context, task *run.Task, inv inventory.Inventory, failure error) error {
	seen := readiness.Look(ctx, task.State().API, inv)
	return fmt.Errorf("%w%s%s", failure, describe(ctx, task, withFaults(readiness.Check(seen).Waiting)), wayBack(task, inv))
}

func withFaults(waiting []readiness.Waiting) []readiness.Waiting {
	return slices.DeleteFunc(waiting, func(each readiness.Waiting) bool { return each.Fault == nil })
}

func describe(ctx context.Context, task *run.Task, waiting []readiness.Waiting) string {
	state := task.State()
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var text strings.Builder
	secrets := slices.Collect(maps.Values(state.Secrets))
	for _, each := range waiting {
		text.WriteString("\n" + each.String())
		if each.Fault == nil || each.Fault.Pod == nil {
			continue
		}
		// A log is shown only if what it may give away is known.
		values, err := state.API.SecretValues(ctx, each.Namespace)
		log, logErr := state.API.Log(ctx, each.Fault.Pod, each.Fault.Container, false, shownLines)
		if err == nil && logErr == nil {
			const shortest = 6
			for line := range strings.Lines(mask.New(values, shortest).Text(log)) {
				text.WriteString("\n  " + strings.TrimRight(line, "\n"))
			}
		}
	}
	return mask.New(secrets, 1).Text(text.String())
}

// wayBack is never taken unasked, since the new version may have migrated the data.
func wayBack(task *run.Task, inv inventory.Inventory) string {
	if inv.Rollback == nil {
		return ""
	}
	return fmt.Sprintf("\nto go back to %s: `slipway app rollback %s --cluster %s`", inv.Rollback.Image, inv.Name, task.State().Record().Name)
}

// replaceStuckPods works beside the commands until stop is called, since one of those may be waiting for such a pod.
func replaceStuckPods(ctx context.Context, task *run.Task, inv inventory.Inventory) (stop func()) {
	inv.Objects = slices.DeleteFunc(slices.Clone(inv.Objects), func(o inventory.Object) bool { return !o.Is("statefulsets.apps") })
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() {
		for len(inv.Objects) > 0 && run.Pause(ctx, 2*time.Second) == nil {
			_ = guard.ReplaceStuckPods(ctx, task, readiness.Look(ctx, task.State().API, inv)) // the next round tries again
		}
	})
	return func() {
		cancel()
		working.Wait()
	}
}

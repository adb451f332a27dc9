// Package guest takes applications through their life: it runs their commands, waits for them, and removes them.
package guest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/apps/builtin"
	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
)

// Concerns reports whether the run may have work for applications.
func Concerns(state *run.State) bool { return len(state.Applications())+len(state.Plan.Found.All) > 0 }

// Steps are done on the leading master. What goes makes way first, since a successor may bring objects of the same names.
func Steps(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	steps = removalSteps(task)
	due := state.Plan.Due
	first := slices.IndexFunc(due, func(each desired.Image) bool { return !each.IsAddon() })
	// One that has not run now must not keep an application from an update, which may be the cure.
	addons := slices.DeleteFunc(awaitableAddons(state), func(name string) bool {
		return state.Request.NoWait || !slices.ContainsFunc(due, func(each desired.Image) bool { return state.NameOf(each) == name })
	})
	for i, each := range due {
		// An application may use the add-ons at once, as `helm --wait` does. But it may also bring their network.
		if i == first && len(addons) > 0 && state.HasPodNetwork() {
			steps = append(steps, run.Step{What: "wait for the add-ons", Kind: plan.Wait, Do: func(ctx context.Context, task *run.Task) error { return await(ctx, task, addons) }})
		}
		steps.Add("run "+each.Name+lostObjects(state, each), func(ctx context.Context) error { return runApplication(ctx, task, each) })
	}
	// A class comes or goes with the commands, or later, from an operator.
	settleClass := run.Step{
		Needed: func(context.Context, *run.Task) (bool, error) { return state.Changed.Load(), nil },
		Do:     func(ctx context.Context, task *run.Task) error { return builtin.SettleDefaultClass(ctx, task, false) },
	}
	steps = append(steps, settleClass)
	if awaited := awaitedNames(state, due); len(awaited) > 0 {
		steps = append(steps, run.Step{
			What: "wait for the applications", Kind: plan.Wait,
			Needed: func(context.Context, *run.Task) (bool, error) { return mayNotBeReady(state, awaited), nil },
			Do:     func(ctx context.Context, task *run.Task) error { return await(ctx, task, awaited) },
		}, settleClass)
	}
	return steps, nil
}

// lostObjects is the reason for a run, if that is one.
func lostObjects(state *run.State, of desired.Image) string {
	seen := state.Plan.Found.Named(state.NameOf(of))
	if seen == nil || seen.Err != nil || seen.Current.Digest != of.Digest {
		return ""
	}
	if lost := readiness.Check(*seen).Lost; len(lost) > 0 {
		return " again, since it has lost " + lost[0].String()
	}
	return ""
}

func runApplication(ctx context.Context, task *run.Task, of desired.Image) error {
	state := task.State()
	payload, inputs := state.Application(of, &task.Member().Node, state.Record())
	fingerprint := app.Fingerprint(state.Record().UID, payload.Digest, inputs)
	bundle, err := app.Prepare(payload, inputs)
	if err != nil {
		return err
	}
	manifests := inventory.Manifests(bundle.Files)
	declared := inventory.Declarations(manifests)
	// Its claims may be made before the class or the volume that they are meant for.
	if err := builtin.SettleDefaultClass(ctx, task, slices.ContainsFunc(manifests, storage.TakesClaims)); err != nil {
		return err
	}
	inv, err := begin(ctx, task, of, fingerprint, declared)
	if err != nil {
		return err
	}
	if bundle.Env.Kubeconfig, err = signIn(ctx, task, inv); err != nil {
		return err
	}
	stop := replaceStuckPods(ctx, task, inv)
	failure := bundle.Install(ctx, task.Node(), task)
	if stop(); ctx.Err() != nil {
		return errors.Join(failure, context.Cause(ctx))
	}
	learnt, err := settle(ctx, task, inv, declared, failure == nil)
	if failure != nil {
		return explain(ctx, task, learnt, failure)
	} else if err != nil {
		return err
	}
	if inv.Run.Repairs {
		if lost := readiness.Check(readiness.Look(ctx, state.API, learnt)).Lost; len(lost) > 0 {
			return fmt.Errorf("the commands of %s have not brought back %s: restore it, or do without it by passing --rerun %s", of.Name, lost[0], inv.Name)
		}
	}
	run.Shared[ranNow](task).Store(inv.Name, true)
	followUp(task, learnt)
	return task.UpdateRecord(ctx, func(record *records.Record) {
		i := slices.IndexFunc(record.Images, func(r records.Image) bool { return r.Name == of.Name })
		record.Images[i].Ran, record.Images[i].RanVariant = fingerprint, payload.Digest
		record.Untracked = slices.DeleteFunc(record.Untracked, func(r records.Image) bool { return inventory.NameOf(r.Name) == inv.Name })
	})
}

// begin stores that the commands are about to run, once it has learnt what an earlier run that was cut off has done.
func begin(ctx context.Context, task *run.Task, of desired.Image, fingerprint string, declared inventory.Declared) (inv inventory.Inventory, _ error) {
	state := task.State()
	all, err := inventory.All(ctx, state.API)
	if err != nil {
		return inv, err
	}
	inv.Name = state.NameOf(of)
	if stored := inventory.Named(all, inv.Name); stored != nil {
		inv = *stored
	} else if i := slices.IndexFunc(state.Record().Untracked, func(r records.Image) bool { return inventory.NameOf(r.Name) == inv.Name }); i >= 0 {
		earlier := state.Record().Untracked[i]
		inv.Current, inv.Partial = inventory.Version{Image: earlier.Name, Digest: earlier.Digest, Ready: true}, true
	}
	// No run may have waited for it.
	if seen := state.Plan.Found.Named(inv.Name); seen != nil && seen.Ready() {
		inv.Current.Ready = true
	}
	if inv.Run != nil {
		task.Step("recover from the last run of " + inv.Name)
		if inv, err = settle(ctx, task, inv, declared, false); err != nil {
			return inv, err
		}
	}
	carried, err := embedded.Read(of.Payload(task.Member().Facts.Arch))
	if err != nil {
		return inv, err
	}
	now := time.Now().UTC().Truncate(time.Second)
	inv.Spent = slices.DeleteFunc(inv.Spent, func(name string) bool { return !isServed(state, name) })
	repairs := inv.Complete && !slices.Contains(state.Request.Rerun, inv.Name) &&
		slices.ContainsFunc(state.Record().Images, func(r records.Image) bool { return r.Name == of.Name && r.Ran != "" })
	inv = inv.Begin(inventory.Version{Image: of.Name, Digest: of.Digest, Time: now, Carries: registry.RecordNames(carried)},
		inventory.Run{ID: rand.Text(), Master: task.Member().Name, Started: now, Inputs: fingerprint[len(fingerprint)-12:], Repairs: repairs})
	return inv, inv.Save(ctx, state.API)
}

func isServed(state *run.State, name string) bool {
	return slices.ContainsFunc(state.Record().Served, func(served records.ServedImage) bool { return served.Name == name })
}

// followUp tells of what a run has left behind, or asks for the pass that removes it.
func followUp(task *run.Task, inv inventory.Inventory) {
	state := task.State()
	leftovers := len(inv.Leftovers()) > 0
	if leftovers && !state.Request.PruneApps {
		task.Warn(inv.LeftoverWarning())
	}
	if (leftovers && state.Request.PruneApps) || slices.ContainsFunc(inv.Spent, func(name string) bool { return isServed(state, name) }) {
		state.Again.Store(true)
	}
}

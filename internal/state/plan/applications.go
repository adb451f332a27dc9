package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/apps/removal"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
)

// Removal is the fate of an application's objects, or of its leftovers.
type Removal struct {
	removal.Goal
	Verdicts []removal.Verdict
	// Staying are the other applications.
	Staying []inventory.Inventory
}

func (p *planner) wants(name string) bool {
	if a, is := addon.Of(name); is {
		return a.IsOn(p.File)
	}
	return slices.ContainsFunc(p.Applications(), func(each desired.Image) bool { return inventory.NameOf(each.Name) == name || each.Name == name })
}

// drops reports whether the run is to remove an application. What has stayed of one that was removed goes only by name.
func (p *planner) drops(inv inventory.Inventory) bool {
	named := slices.Contains(p.request.RemoveApps, inv.Name)
	// A dry run does not know what kind an image is that it would pull.
	pulled := slices.ContainsFunc(p.Missing, func(name string) bool { return inventory.NameOf(name) == inv.Name })
	return !p.wants(inv.Name) && !pulled && (named || ((p.request.PruneApps || (p.request.DropAddons && addon.Is(inv.Name))) && !inv.Removed))
}

// removalGoals leaves out an application whose objects are about to change, or to be learnt. A later pass has it.
func (p *planner) removalGoals() (goals []removal.Goal) {
	for _, seen := range p.snap.Applications.All {
		switch {
		case seen.Run != nil:
		case p.drops(seen.Inventory):
			goals = append(goals, removal.Goal{Inventory: seen.Inventory, Whole: true})
		case p.request.PruneApps && len(seen.Leftovers()) > 0 && p.isSettled(seen):
			goals = append(goals, removal.Goal{Inventory: seen.Inventory})
		}
	}
	return goals
}

// isSettled reports whether the application has run as the Clusterfile has it. Otherwise it may need a leftover again.
func (p *planner) isSettled(seen readiness.Seen) bool {
	return seen.Complete && p.live != nil && !p.mustRerun(seen.Name) && slices.ContainsFunc(p.Applications(), func(each desired.Image) bool {
		return each.Digest == seen.Current.Digest && p.hasRun(each, p.live.Images, p.live) >= 0
	})
}

// MustSurvive reports whether an upgrade answers for an application: its drains evict the pods of one that was ready.
// One that was not must not hold up an upgrade, which may be the cure.
func (p *Plan) MustSurvive(name string) bool {
	seen := p.Found.Named(name)
	return seen != nil && seen.Ready() && len(p.With(Upgraded)) > 0
}

// mustRerun is for an application whose inputs have not changed.
func (p *planner) mustRerun(name string) bool {
	seen := p.snap.Applications.Named(name)
	return slices.Contains(p.request.Rerun, name) || (seen != nil && p.request.AllApps &&
		(!seen.Complete || seen.Run != nil || (seen.Err == nil && len(readiness.Check(*seen).Lost) > 0)))
}

// planApplications decides what goes, and tells of what stays.
func (p *planner) planApplications() (problems problem.List) {
	apps := p.snap.Applications
	p.Found = apps
	problems.Add("", apps.Err)
	for _, name := range p.request.Rerun {
		if !p.wants(name) && len(p.Missing) == 0 {
			problems.Addf("", "--rerun: the Clusterfile has no application %s: give an image's name without its tag", name)
		}
	}
	if len(p.request.RemoveApps) > 0 && !apps.Listed && apps.Err == nil {
		problems.Addf("", "the API does not answer, so no application can be removed: see `slipway status`")
	}
	var staying []inventory.Inventory
	for _, seen := range apps.All {
		if p.warnOfApplication(seen); !p.drops(seen.Inventory) {
			staying = append(staying, seen.Inventory)
		} else if seen.Run != nil {
			p.Unsettled = append(p.Unsettled, seen.Name)
		}
	}
	if agreed := p.request.Agreed; agreed != nil {
		p.Removals = agreed.Removals
		return problems
	}
	for _, goal := range p.removalGoals() {
		survey, surveyed := apps.Surveys[goal.Name]
		if !surveyed {
			problems.Addf("", "what the objects of %s hold is not known, so they cannot be removed", goal.Name)
			continue
		}
		others := slices.DeleteFunc(slices.Clone(staying), func(inv inventory.Inventory) bool { return inv.Name == goal.Name })
		verdicts := removal.Decide(goal, survey, others, p.request.DeleteVolumes)
		if goal = goal.Remembering(verdicts); len(removal.Going(verdicts)) > 0 || !reflect.DeepEqual(goal.After(verdicts).Refs(), goal.Refs()) || goal.Whole != goal.Removed {
			p.Removals = append(p.Removals, Removal{goal, verdicts, others})
		} else if !p.request.FollowsUp {
			p.Warnings = append(p.Warnings, Stays(goal.Name, verdicts)...)
		}
	}
	return problems
}

// Stays has a line for each object that does.
func Stays(application string, verdicts []removal.Verdict) (lines []string) {
	for _, verdict := range verdicts {
		lines = append(lines, fmt.Sprintf("%s of %s stays: %s", verdict.Object, application, cmp.Or(verdict.Stays, "it was not in the plan")))
	}
	return lines
}

func (p *planner) warnOfApplication(seen readiness.Seen) {
	switch {
	case p.request.FollowsUp || seen.Removed || p.drops(seen.Inventory):
	case !p.wants(seen.Name):
		p.warn(fmt.Sprintf("the application %s is not in the Clusterfile, and stays: pass --prune to remove it", seen.Name))
	case !p.request.PruneApps && len(seen.Leftovers()) > 0 && p.isSettled(seen):
		p.warn(seen.LeftoverWarning())
	}
}

// untracked keeps what is known of the applications that have no inventory yet, for their next run.
func (p *planner) untracked() (kept []records.Image) {
	for _, image := range p.earlier().WithoutInventory() {
		switch name := inventory.NameOf(image.Name); {
		case p.snap.Applications.Named(name) != nil:
		case p.wants(name):
			kept = append(kept, records.Image{Name: image.Name, Digest: image.Digest})
		default:
			p.warn(fmt.Sprintf("the application %s is not in the Clusterfile, and stays: it ran before Slipway kept a list of its objects", name))
		}
	}
	return kept
}

func (p *planner) forgotten() (all []inventory.Inventory) {
	for _, seen := range p.snap.Applications.All {
		served := slices.ContainsFunc(p.Record.Served, func(s records.ServedImage) bool { return slices.Contains(seen.Spent, s.Name) })
		if seen.Removed && seen.Err == nil && len(seen.Live) == 0 && !served && !p.wants(seen.Name) {
			all = append(all, seen.Inventory)
		}
	}
	return all
}

// checkCommands lets a cluster keep an image that it has, which may have done well enough.
func checkCommands(p *planner) (problems problem.List) {
	earlier := cmp.Or(p.earlier(), &records.Record{})
	for _, each := range p.Images {
		if !slices.ContainsFunc(earlier.Images, func(r records.Image) bool { return r.Digest == each.Digest }) {
			problems.Add("", each.Unfit)
		}
	}
	return problems
}

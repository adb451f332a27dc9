package health

import (
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// AppStatus sums an application up in a word.
type AppStatus string

// The values of AppStatus, which package processor explains.
const (
	AppReady      AppStatus = "Ready"
	AppNotReady   AppStatus = "NotReady"
	AppUnfinished AppStatus = "Unfinished"
	AppUnknown    AppStatus = "Unknown"
	AppRemoved    AppStatus = "Removed"
)

// App is one application, with all that is wrong with it.
type App struct {
	inventory.Inventory
	Status AppStatus
	Faults []string
}

// Applications also has those that have no inventory.
func Applications(snap *snapshot.Snapshot) (all []App) {
	for _, seen := range snap.Applications.All {
		all = append(all, appOf(seen))
	}
	add := func(image records.Image, status AppStatus) {
		if name := inventory.NameOf(image.Name); !slices.ContainsFunc(all, func(app App) bool { return app.Name == name }) {
			all = append(all, App{Inventory: inventory.Inventory{Name: name, Current: inventory.Version{Image: image.Name, Digest: image.Digest}}, Status: status})
		}
	}
	if snap.Record == nil {
		return all
	}
	for _, image := range snap.Record.WithoutInventory() {
		add(image, AppUnknown)
	}
	for _, image := range snap.Record.Images {
		if image.Application && image.Ran == "" {
			add(image, AppUnfinished)
		} else if image.Application {
			add(image, AppUnknown)
		}
	}
	return all
}

func appOf(seen readiness.Seen) App {
	app, report := App{Inventory: seen.Inventory, Status: AppNotReady}, readiness.Check(seen)
	if seen.Err != nil {
		app.Status, app.Faults = AppUnknown, []string{"it cannot be examined: " + brief(seen.Err)}
		return app
	}
	for _, lost := range report.Lost {
		app.Faults = append(app.Faults, lost.String()+" is gone; `slipway apply` repairs it")
	}
	for _, waiting := range report.Waiting {
		app.Faults = append(app.Faults, waiting.String())
	}
	switch {
	case seen.Removed:
		app.Status = AppRemoved
	case !seen.Complete:
		app.Status, app.Faults = AppUnfinished, append(app.Faults, "its commands have failed or were cut off; `slipway apply` runs them again")
	case len(app.Faults) > 0:
	case seen.Partial:
		app.Status = AppUnknown
	default:
		app.Status = AppReady
	}
	return app
}

func (r *Report) checkApplications(snap *snapshot.Snapshot) {
	if apps := snap.Applications; apps.Err != nil {
		r.addf(Application, "", "%s", brief(apps.Err))
	} else if !apps.Listed && snap.API.Answers {
		r.addf(Application, "", "the applications were not examined")
	}
	r.Applications = Applications(snap)
	for _, app := range r.Applications {
		for _, fault := range app.Faults {
			r.addf(Application, "", "%s: %s", app.Current.Image, fault)
		}
		if app.Status == AppUnknown && len(app.Faults) == 0 && snap.Applications.Listed {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the objects of %s are not known, so it is not checked: run `slipway apply --rerun %[1]s`", app.Name))
		}
		if !app.Removed && len(app.Leftovers()) > 0 {
			r.Warnings = append(r.Warnings, app.LeftoverWarning())
		}
	}
}

package observe

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/apps/removal"
	"github.com/slipway/slipway/internal/state/snapshot"
)

func (o *Observer) readApplications(ctx context.Context) {
	if o.whole.Applications = (snapshot.Applications{}); !o.whole.API.Answers {
		return
	}
	apps, api := &o.whole.Applications, o.leader.Client
	all, err := inventory.All(ctx, api)
	for _, inv := range all {
		apps.All = append(apps.All, readiness.Look(ctx, api, inv))
	}
	if slices.ContainsFunc(all, func(inv inventory.Inventory) bool { return len(inv.Spent) > 0 || inv.Rollback != nil }) {
		apps.InUse, err = api.ImagesInUse(ctx)
	}
	apps.Listed, apps.Err = err == nil, err
}

func (o *Observer) surveyRemovals(ctx context.Context, goals []removal.Goal) {
	apps := &o.whole.Applications
	apps.Surveys = map[string]removal.Survey{}
	for _, goal := range goals {
		if survey, err := removal.Look(ctx, o.leader.Client, goal); err != nil {
			apps.Err = errors.Join(apps.Err, err)
		} else {
			apps.Surveys[goal.Name] = survey
		}
	}
}

package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const guestName = "Guest"

// Guest runs the commands of each application image on a master, in order. An image runs again
// only if it, its variables or its Configs have changed, or if it failed.
func (builtin) Guest() Phase {
	return Phase{
		Name: guestName,
		Nodes: func(t *Task) bool {
			return leads(t) && len(t.inner().Cluster().Images.OfType(image.TypeApplication)) > 0
		},
		Waits:   []string{initName, string(clusterfile.PostInitHost), string(clusterfile.PreGuest)},
		Follows: []string{registryName, verifyName},
		Left: func(_ context.Context, task *Task) ([]string, error) {
			var left []string
			for _, each := range applicationsDue(task.inner().Cluster()) {
				left = append(left, "run "+each.Name)
			}
			return left, nil
		},
		Do: func(ctx context.Context, task *Task) error {
			for _, each := range applicationsDue(task.inner().Cluster()) {
				if err := runApplication(ctx, task.inner(), each); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func applicationsDue(state *run.Cluster) []run.Image {
	return slices.DeleteFunc(state.Images.OfType(image.TypeApplication), func(each run.Image) bool {
		return slices.ContainsFunc(state.Record.Images, func(r records.Image) bool { return r.Name == each.Name && r.Ran != "" })
	})
}

// application returns an image as the leading master would get it.
func application(ctx context.Context, task *run.Task, of run.Image) (*image.Payload, app.Inputs, error) {
	state, arch := task.Cluster(), ""
	if state.Leader.Facts != nil {
		arch = state.Leader.Facts.Arch
	}
	payload, err := state.Images.Payload(ctx, task, of, arch)
	return payload, state.Inputs(of, state.Env(state.FirstMaster(), state.Leader)), err
}

func runApplication(ctx context.Context, task *run.Task, of run.Image) error {
	state := task.Cluster()
	payload, inputs, err := application(ctx, task, of)
	if err != nil {
		return err
	}
	bundle, err := app.Prepare(payload, inputs)
	if err != nil {
		return err
	}
	if err := bundle.Install(ctx, task.Node(), task); err != nil {
		return err
	}
	return state.SaveRecord(ctx, task, func(record *records.Record) {
		i := slices.IndexFunc(record.Images, func(r records.Image) bool { return r.Name == of.Name })
		record.Images[i].Ran, record.Images[i].RanVariant = app.Fingerprint(record.UID, payload.Digest, inputs), payload.Digest
	})
}

// recordImages adds the patches and applications to the run's record. An application counts as
// run only while nothing has changed, so one that fails runs again even if the change is undone.
func recordImages(ctx context.Context, task *run.Task, previous *records.Record) error {
	state := task.Cluster()
	record := state.Record
	var earlier []records.Image
	if previous != nil && state.Leader.Started() {
		earlier = previous.Images
	} else if state.Restores != nil {
		record.UID, earlier = state.Restores.UID, state.Restores.Images
	}
	for _, each := range state.Images.Listed {
		entry := records.Image{Name: each.Name, Digest: each.Digest}
		if each.Type == image.TypeApplication {
			payload, inputs, err := application(ctx, task, each)
			if err != nil {
				return err
			}
			// The master that ran it may have had another architecture.
			i := slices.IndexFunc(earlier, func(r records.Image) bool {
				return (r.RanVariant == payload.Digest || r.Digest == each.Digest) && r.Ran == app.Fingerprint(record.UID, r.RanVariant, inputs)
			})
			if i >= 0 {
				entry.Ran, entry.RanVariant = earlier[i].Ran, earlier[i].RanVariant
			} else if slices.ContainsFunc(inputs.Configs, func(c clusterfile.Config) bool { return c.Spec.DataDigest != "" }) {
				_, err := app.Prepare(payload, inputs)
				return err
			}
		}
		if entry.Name == record.Images[0].Name {
			record.Images[0] = entry
		} else {
			record.Images = append(record.Images, entry)
		}
	}
	return nil
}

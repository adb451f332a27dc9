package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Application describes one that a cluster has.
type Application struct {
	// Name is the image's, without its tag.
	Name   string `json:"name"`
	Image  string `json:"image"`
	Digest string `json:"digest"`
	// Time is when its commands last began, if that is known.
	Time   time.Time         `json:"time,omitzero"`
	Status ApplicationStatus `json:"status"`
	Ready  bool              `json:"ready"`
	// Rollback is the image to which [RollBack] returns, if there is one.
	Rollback string   `json:"rollback,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Leftovers are the objects that this version no longer has, or that have stayed after a removal.
	Leftovers []string `json:"leftovers,omitempty"`
}

// ApplicationStatus sums an application up in a word. Later releases may add more.
type ApplicationStatus string

// The values of ApplicationStatus.
const (
	ApplicationReady    ApplicationStatus = "Ready"
	ApplicationNotReady ApplicationStatus = "NotReady"
	// ApplicationUnfinished is one whose commands have not all ended well.
	ApplicationUnfinished ApplicationStatus = "Unfinished"
	// ApplicationUnknown is one whose objects are not known, or cannot be read.
	ApplicationUnknown ApplicationStatus = "Unknown"
	// ApplicationRemoved is one of which something has stayed, such as a claim.
	ApplicationRemoved ApplicationStatus = "Removed"
)

// Applications describes a cluster's applications. It needs no image, and changes nothing.
func Applications(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]Application, error) {
	snap, err := observeMasters(ctx, file, opts, true)
	if err != nil {
		return nil, err
	}
	if !snap.Exists() {
		return nil, refusal(ctx, "", fmt.Errorf("%w named %s", ErrNoCluster, file.Metadata.Name))
	} else if err := unlisted(snap.Applications); err != nil {
		return nil, &Error{Code: CodeFailed, Err: err}
	}
	return applicationsOf(health.Applications(snap)), nil
}

func unlisted(apps snapshot.Applications) error {
	if apps.Listed {
		return nil
	}
	return cmp.Or(apps.Err, errors.New("the API does not answer, so the applications are not known: see `slipway status`"))
}

func applicationsOf(apps []health.App) []Application {
	all := []Application{}
	for _, app := range apps {
		each := Application{
			Name: app.Name, Image: app.Current.Image, Digest: app.Current.Digest, Time: app.Current.Time,
			Status: ApplicationStatus(app.Status), Ready: app.Status == health.AppReady, Problems: app.Faults,
		}
		if app.Rollback != nil {
			each.Rollback = app.Rollback.Image
		}
		for _, object := range app.Objects {
			if object.Leftover || app.Removed {
				each.Leftovers = append(each.Leftovers, object.String())
			}
		}
		all = append(all, each)
	}
	return all
}

// applicationName takes an image's name in any spelling, with or without its tag.
func applicationName(given string) string {
	stored, err := image.NormalizeName(given)
	if err != nil {
		return given // no application has it
	}
	return inventory.NameOf(stored)
}

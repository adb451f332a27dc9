package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/phases"
)

// hop is one base on the way of an upgrade.
type hop struct {
	image   string
	version *version.Version
}

// Upgrade takes a cluster through the given base images in the order of their versions, with the
// settings that it has now. file is as for [ScaleUp]. Run again after a failure, it goes on from
// what each node really runs.
func Upgrade(ctx context.Context, file *clusterfile.Clusterfile, bases []string, opts Options) (*Result, error) {
	opts.command = "upgrade"
	if len(bases) == 0 {
		return nil, &Error{Code: CodeInvalid, Err: errors.New("name the base image to upgrade to")}
	}
	opts, logOut := sharingLogins(opts)
	defer logOut()
	now, err := readCurrent(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	var given []hop
	for _, name := range bases {
		each, err := checkHop(ctx, withBase(now.file, now.record, name), name, opts)
		if err != nil {
			return nil, err
		}
		given = append(given, each)
	}
	hops, err := route(now.record, given)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}

	opts.Prune = false
	changed, changes := false, []Change{}
	for {
		var later []string
		for _, each := range hops[1:] {
			later = append(later, "then upgrade every node to "+each.image)
		}
		result, err := apply(ctx, withBase(now.file, now.record, hops[0].image), opts, func(request *plan.Request) { request.Basis = now.record }, later)
		if err != nil {
			return nil, err
		}
		changed, changes, hops = changed || result.Changed, append(changes, result.Changes...), hops[1:]
		if len(hops) == 0 || opts.DryRun {
			for _, what := range later {
				result.Plan = append(result.Plan, Work{Phase: phases.Upgrade().Name, What: what})
			}
			result.Changed, result.Changes = changed, changes
			return result, nil
		}
		if now, err = readCurrent(ctx, file, opts); err != nil {
			return nil, &Error{Code: CodeFailed, Err: err}
		}
	}
}

// checkHop checks the Clusterfile against a base, so that a fault shows before the first change.
func checkHop(ctx context.Context, file *clusterfile.Clusterfile, name string, opts Options) (hop, error) {
	store, err := image.Open(home.Find(opts.Home).Images())
	if err != nil {
		return hop{}, refusal(ctx, "", err)
	}
	_, upstream := base.UpstreamVersion(name)
	switch summary, err := store.Stat(name); {
	case errors.Is(err, image.ErrInvalidName):
		return hop{}, &Error{Code: CodeInvalid, Err: err}
	case errors.Is(err, image.ErrNotFound) && !upstream:
		return hop{}, refusal(ctx, "", fmt.Errorf("image %s is not in the store: get it with `slipway image pull` or `slipway image load`", name))
	case err == nil && summary.Type != image.TypeBase:
		return hop{}, &Error{Code: CodeInvalid, Err: fmt.Errorf("%s is not a base image: to upgrade an application, change spec.image and apply", name)}
	}
	// The run that follows says all that there is to say.
	opts.Events, opts.DryRun = nil, true
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return hop{}, err
	}
	defer s.end()
	if err := s.run(ctx, []phases.Phase{phases.Check()}); err != nil {
		return hop{}, err
	}
	parsed, err := version.Parse(s.state.Kubernetes)
	if err != nil {
		return hop{}, refusal(ctx, "", fmt.Errorf("image %s: %w", name, err))
	}
	return hop{name, parsed}, nil
}

// route orders the bases, leaves out those that the cluster is past, and names a gap.
func route(record *records.Record, given []hop) ([]hop, error) {
	at, err := version.Parse(record.Kubernetes)
	if err != nil {
		return nil, fmt.Errorf("the cluster's record is damaged: %w", err)
	}
	slices.SortStableFunc(given, func(a, b hop) int {
		order, _ := a.version.Compare(b.version.String()) // it was parsed from such a text
		return order
	})
	hops := slices.DeleteFunc(slices.Clone(given), func(h hop) bool { return h.version.LessThan(at) })
	if len(hops) == 0 {
		return given[len(given)-1:], nil // Preflight knows whether there is a way back
	}
	if record.Rollout != nil && record.Rollout.From != "" && hops[0].version.Minor() > at.Minor() {
		hops = slices.Insert(hops, 0, hop{record.Images[0].Name, at})
	}
	for _, next := range hops {
		if next.version.Minor() > at.Minor()+1 {
			return nil, fmt.Errorf("an upgrade cannot skip a minor version: between %s and %s, name a base of Kubernetes 1.%d too", "v"+at.String(), next.image, at.Minor()+1)
		}
		at = next.version
	}
	return hops, nil
}

// withBase returns the cluster's Clusterfile with another base in the place of the record's.
func withBase(file *clusterfile.Clusterfile, record *records.Record, name string) *clusterfile.Clusterfile {
	at := slices.IndexFunc(file.Spec.Image, func(old string) bool {
		stored, _ := image.NormalizeName(old)
		return stored == record.Images[0].Name || old == record.Images[0].Name
	})
	if at < 0 {
		return file
	}
	return withImage(file, at, name)
}

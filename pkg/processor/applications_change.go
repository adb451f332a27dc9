package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// RollBack returns an application to the last other version that was ready, with the cluster's present settings. It
// downloads nothing, and does not touch the application's data. file is as for [ScaleUp].
func RollBack(ctx context.Context, file *clusterfile.Clusterfile, application string, opts Options) (*Result, error) {
	opts.command = "app rollback"
	opts, logOut := sharingLogins(opts)
	defer logOut()
	now, inv, err := readApplication(ctx, file, application, opts)
	if err != nil {
		return nil, err
	}
	at := now.imageOf(inv.Name)
	a, isAddon := addon.Of(inv.Name)
	if at < 0 && (!isAddon || !a.IsOn(now.file)) {
		return nil, refusal(ctx, "", fmt.Errorf("the cluster's Clusterfile no longer has %s: apply one that does", inv.Name))
	}
	command, next := &records.Request{Command: "app rollback " + inv.Name}, now.file
	// One that was cut off goes on, and does not turn around.
	if now.record.Request == nil || now.record.Request.Command != command.Command {
		name, err := rollbackImage(now, inv, opts)
		if err != nil {
			return nil, refusal(ctx, "", err)
		}
		if isAddon {
			next = a.At(now.file, strings.TrimPrefix(name, a.Name+":"))
		} else {
			next = withImage(now.file, at, name)
		}
	}
	opts.Prune, opts.Offline = false, true
	return apply(ctx, next, opts, func(request *plan.Request) {
		request.Command, request.Basis, request.Awaited = command, now.record, inv.Name
		request.Needs = noNode
	}, nil)
}

// rollbackImage returns the store's name for the version to go back to.
func rollbackImage(now current, inv inventory.Inventory, opts Options) (string, error) {
	wanted := inv.Rollback
	// An update may have failed before its commands began.
	if !slices.ContainsFunc(now.record.Images, func(r records.Image) bool { return r.Digest == inv.Current.Digest }) && inv.Current.Ready {
		wanted = &inv.Current
	}
	if wanted == nil {
		return "", fmt.Errorf("no other version of %s has been ready in this cluster: name the one that you want in the Clusterfile", inv.Name)
	}
	store, err := image.Open(home.Find(opts.Home).Images())
	if err != nil {
		return "", err
	}
	name, err := store.NameOf(image.Kept{Name: wanted.Image, Digest: wanted.Digest})
	if errors.Is(err, image.ErrNotFound) {
		return "", fmt.Errorf("the store lacks %s (%s): bring it with `slipway image load`", wanted.Image, wanted.Digest)
	}
	return name, err
}

// RemoveApplication deletes the objects that an application has made, as [Options.ConfirmObjects] allows, and takes it
// out of the cluster's Clusterfile. Its claims go only with [Options.DeleteVolumes]. file is as for [ScaleUp].
func RemoveApplication(ctx context.Context, file *clusterfile.Clusterfile, application string, opts Options) (*Result, error) {
	opts.command = "app remove"
	opts, logOut := sharingLogins(opts)
	defer logOut()
	now, inv, err := readApplication(ctx, file, application, opts)
	if err != nil {
		return nil, err
	}
	next := now.file
	if a, is := addon.Of(inv.Name); is {
		next = a.Off(now.file)
	} else if at := now.imageOf(inv.Name); at >= 0 {
		next = withImage(now.file, at, "")
		// The command is for the first application, and must not pass to the next.
		if first := slices.IndexFunc(now.record.Images, func(r records.Image) bool { return r.Application && !addon.Is(r.Name) }); first >= 0 && inventory.NameOf(now.record.Images[first].Name) == inv.Name {
			next.Spec.Command = nil
		}
	}
	opts.Prune = false
	return apply(ctx, next, opts, func(request *plan.Request) {
		request.Basis, request.RemoveApps = now.record, []string{inv.Name}
		request.Needs = noNode
	}, nil)
}

func readApplication(ctx context.Context, file *clusterfile.Clusterfile, application string, opts Options) (now current, inv inventory.Inventory, err error) {
	if now, err = readCurrent(ctx, file, opts); err != nil {
		return now, inv, err
	}
	name := applicationName(application)
	if tagged, _ := image.NormalizeName(application); now.applications.Named(tagged) != nil {
		name = tagged
	}
	switch seen := now.applications.Named(name); {
	case !now.applications.Listed:
		err = unlisted(now.applications)
	case name == inventory.NameOf(now.record.Images[0].Name):
		err = fmt.Errorf("%s is the cluster's base", name)
	case seen != nil:
		return now, seen.Inventory, nil
	case now.imageOf(name) >= 0:
		err = fmt.Errorf("the objects of %s are not known: run `slipway apply --rerun %[1]s` first", name)
	default:
		return now, inv, &Error{Code: CodeInvalid, Err: fmt.Errorf("the cluster has no application %s: see `slipway app list`", name)}
	}
	return now, inv, refusal(ctx, "", err)
}

// imageOf returns the application's index in spec.image, or -1.
func (c current) imageOf(name string) int {
	return slices.IndexFunc(c.file.Spec.Image, func(spelling string) bool {
		tagged, _ := image.NormalizeName(spelling)
		return tagged == name || applicationName(spelling) == name
	})
}

// withImage returns a Clusterfile in which one image has another name, and its Configs too. An empty name drops both.
func withImage(file *clusterfile.Clusterfile, at int, name string) *clusterfile.Clusterfile {
	result, old := *file, file.Spec.Image[at]
	result.Spec.Image, result.Configs = slices.Clone(file.Spec.Image), slices.Clone(file.Configs)
	if name == "" {
		result.Spec.Image = slices.Delete(result.Spec.Image, at, at+1)
		result.Configs = slices.DeleteFunc(result.Configs, func(config clusterfile.Config) bool { return config.Spec.Match == old })
		return &result
	}
	result.Spec.Image[at] = name
	for i := range result.Configs {
		if result.Configs[i].Spec.Match == old {
			result.Configs[i].Spec.Match = name
		}
	}
	return &result
}

// keepImages has the store hold on to what the cluster may have to run. A failure costs only a rollback's convenience.
func (s *session) keepImages(ctx context.Context) {
	record := s.state.Record()
	// The way back from an upgrade that has not ended takes the old base.
	if record == nil || record.Rollout != nil || s.state.API == nil || ctx.Err() != nil {
		return
	}
	all, err := inventory.All(ctx, s.state.API)
	if err != nil {
		return // what was kept stays so
	}
	var kept []image.Kept
	for _, each := range slices.Concat(record.Images, record.Untracked) {
		kept = append(kept, image.Kept{Name: each.Name, Digest: each.Digest})
	}
	for _, inv := range all {
		for _, version := range inv.Versions() {
			kept = append(kept, image.Kept{Name: version.Image, Digest: version.Digest})
		}
	}
	s.keep(kept)
}

func (s *session) keep(images []image.Kept) {
	store, err := image.Open(s.opts.storeDir())
	if err == nil {
		err = store.Keep(s.state.File.Metadata.Name, images)
	}
	if err != nil {
		s.warn("the image store does not know which images this cluster needs: " + err.Error())
	}
}

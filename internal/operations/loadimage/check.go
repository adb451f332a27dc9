package loadimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/provision"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Find observes the cluster. The nodes of its record take part.
func (l *Load) Find(ctx context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	snap, err := task.Observe(ctx, observe.Scope{})
	if err != nil {
		return nil, err
	} else if err := health.Data(snap); err != nil {
		return nil, err
	} else if snap.Record == nil || !snap.API.Answers {
		return nil, fmt.Errorf("the API of cluster %s does not answer: see `slipway status`, and bring it up with `slipway apply`", state.File.Metadata.Name)
	}
	if l.applied, err = snap.Record.Applied(); err != nil {
		return nil, err
	}

	// The record has no passwords, and must not decide which of the operator's files and variables are sent as one.
	for i := range l.applied.Spec.Registries {
		login := &l.applied.Spec.Registries[i]
		login.PasswordEnv, login.PasswordFile = "", ""
		for _, given := range state.File.Spec.Registries {
			if given.Host == login.Host {
				login.Username, login.Password, login.PasswordEnv, login.PasswordFile = given.Username, given.Password, given.PasswordEnv, given.PasswordFile
			}
		}
	}

	state.Request.Waived = append(state.Request.Waived, l.applied.Spec.SkipChecks...)
	task.Adopt(plan.KeepRecorded(state.File, snap))
	for _, member := range state.Members() {
		if member.Err == nil && member.Facts == nil {
			member.SetErr(fmt.Errorf("%w: the node is %s; bring it back with `slipway apply`, and load again", infradriver.ErrUnreachable, member.Power))
		} else if member.Err == nil && !member.Installed() {
			member.SetErr(errors.New("the node is not installed: run `slipway apply`, and load again"))
		}
	}
	return nil, nil
}

// Check refuses, before any change, what could not be loaded or served.
func (l *Load) Check(ctx context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	l.served = registry.WithLoaded(state.Record().Served, l.images)
	var problems problem.List
	for _, img := range l.images {
		loaded, err := fitOf(ctx, task, img)
		problems.Add("", err)
		l.Loaded = append(l.Loaded, loaded)
	}
	switch registry.DeliveryOf(l.applied) {
	case registry.FromExternal:
		if err := provision.ProbeExternal(ctx, l.applied, registry.Catalog{Elsewhere: l.images[:1]}); err != nil && len(state.File.Spec.Registries) == 0 {
			problems.Addf("", "%v (the cluster's record keeps no password: -f gives the Clusterfile's)", err)
		} else {
			problems.Add("", err)
		}
	case registry.FromMasters:
		for _, member := range state.Members() {
			if member.IsUsableMaster() {
				problems.Add(member.Label(), errors.Join(checkInstalledRegistry(ctx, task.For(member)), provision.ProbePort(ctx, task.For(member), l.applied)))
			}
		}
	}
	return nil, problems.Err()
}

func checkInstalledRegistry(ctx context.Context, task *run.Task) error {
	err := task.Node().Run(ctx, infradriver.Command{Argv: []string{"test", "-x", install.RegistryProgram}})
	if failed, ok := errors.AsType[*infradriver.CommandError](err); ok && failed.ExitCode == 1 {
		return errors.New("the cluster's base has no registry: " + registry.CureForNoProgram + ", and apply")
	}
	return err
}

// checkName refuses the name of a system image.
func checkName(ctx context.Context, task *run.Task, name string) error {
	member := task.Member()
	if member.Facts == nil || member.Facts.Images[name] == "" || slices.ContainsFunc(task.State().Record().Served, func(s records.ServedImage) bool { return s.Loaded && s.Name == name }) {
		return nil
	}
	if loaded, err := registry.WasLoaded(ctx, task.Node(), name); err != nil || loaded {
		return err
	}
	return fmt.Errorf("%s is pinned on %s as one of the cluster's own images, which apply would put back: give yours another tag", name, member.Label())
}

// fitOf finds the nodes that can run an image. Only if there is none is that an error.
func fitOf(ctx context.Context, task *run.Task, img embedded.Image) (Image, error) {
	state := task.State()
	platforms, err := registry.Platforms(img)
	if err != nil {
		return Image{}, err
	}
	loaded := Image{Name: img.Name(), Digest: img.Digest().String(), Platforms: platforms}
	var unfit problem.List
	for _, member := range state.Members() {
		if err := checkName(ctx, task.For(member), loaded.Name); err != nil {
			return loaded, err
		}
		switch {
		case member.Err != nil:
		case slices.Contains(platforms, "linux/"+member.Facts.Arch):
			loaded.Nodes = append(loaded.Nodes, member.Name)
		default:
			unfit.Addf(member.Label(), "%s is for %s, and the node is linux/%s: build or pull it with --platform linux/%[3]s",
				loaded.Name, cmp.Or(strings.Join(platforms, " and "), "no platform"), member.Facts.Arch)
		}
	}
	if len(loaded.Nodes) == 0 {
		return loaded, unfit.Err()
	} else if len(unfit) > 0 {
		task.Warn("left out " + unfit.Error())
	}
	return loaded, nil
}

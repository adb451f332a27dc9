package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// find makes the nodes in the record the run's Members.
func (l *imageLoad) find(ctx context.Context, public *Task) ([]string, error) {
	task := public.inner()
	state, name := task.Cluster(), task.Cluster().File.Metadata.Name
	record, err := state.Survey(ctx, task)
	switch {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(state.All(), state.Holds):
		return nil, fmt.Errorf("%w named %s", run.ErrNoCluster, name)
	case state.CheckData(record) != nil:
		return nil, state.CheckData(record)
	case record == nil || state.Leader == nil || !state.Leader.Serving(ctx):
		return nil, fmt.Errorf("the API of cluster %s does not answer: see `slipway status`, and bring it up with `slipway apply`", name)
	}
	if l.applied, err = record.Applied(); err != nil {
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
	state.Waived = append(state.Waived, l.applied.Spec.SkipChecks...)
	state.Record, state.Members, state.Strays = record, loadableMembers(task, record), nil
	return nil, nil
}

func loadableMembers(task *run.Task, record *records.Record) []*run.Member {
	return recordedMembers(task, record, func(member *run.Member, _ records.Node) error {
		switch {
		case member.Facts == nil:
			return fmt.Errorf("%w: the node is %s; bring it back with `slipway apply`, and load again", infradriver.ErrUnreachable, member.State)
		case !member.Installed(record.Name):
			return errors.New("the node is not installed: run `slipway apply`, and load again")
		}
		return nil
	})
}

// judge refuses, before any change, what could not be loaded or served.
func (l *imageLoad) judge(ctx context.Context, public *Task) ([]string, error) {
	task := public.inner()
	state := task.Cluster()
	l.served = registry.WithLoaded(state.Record.Served, l.images)
	var problems run.Problems
	for _, img := range l.images {
		loaded, err := fitOf(ctx, task, img)
		problems.Add("", err)
		l.loaded = append(l.loaded, loaded)
	}
	switch deliveryOf(l.applied) {
	case fromExternal:
		if err := judgeExternal(ctx, l.applied, registry.Catalog{Elsewhere: l.images[:1]}); err != nil && len(state.File.Spec.Registries) == 0 {
			problems.Addf("", "%v (the cluster's record keeps no password: -f gives the Clusterfile's)", err)
		} else {
			problems.Add("", err)
		}
	case fromMasters:
		for _, member := range state.Members {
			if member.Host.IsMaster() && member.Err == nil {
				problems.Add(member.Label(), errors.Join(judgeInstalledRegistry(ctx, task.For(member)), judgeRegistryPort(ctx, task.For(member), l.applied)))
			}
		}
	}
	return nil, problems.Err()
}

func judgeInstalledRegistry(ctx context.Context, task *run.Task) error {
	err := task.Node().Run(ctx, infradriver.Command{Argv: []string{"test", "-x", install.RegistryProgram}})
	if failed, ok := errors.AsType[*infradriver.CommandError](err); ok && failed.ExitCode == 1 {
		return errors.New("the cluster's base has no registry: " + cureForNoRegistry + ", and apply")
	}
	return err
}

// judgeName refuses the name of a system image.
func judgeName(ctx context.Context, task *run.Task, name string) error {
	member := task.Member()
	if member.Facts == nil || member.Facts.Images[name] == "" || slices.ContainsFunc(task.Cluster().Record.Served, func(s records.ServedImage) bool { return s.Loaded && s.Name == name }) {
		return nil
	}
	if loaded, err := registry.WasLoaded(ctx, task.Node(), name); err != nil || loaded {
		return err
	}
	return fmt.Errorf("%s is pinned on %s as one of the cluster's own images, which apply would put back: give yours another tag", name, member.Label())
}

// fitOf finds the nodes that can run an image. Only if there is none is that an error.
func fitOf(ctx context.Context, task *run.Task, img embedded.Image) (loadedImage, error) {
	state := task.Cluster()
	platforms, err := registry.Platforms(img)
	if err != nil {
		return loadedImage{}, err
	}
	loaded := loadedImage{Name: img.Name(), Digest: img.Digest().String(), Platforms: platforms}
	var unfit run.Problems
	for _, member := range state.Members {
		if err := judgeName(ctx, task.For(member), loaded.Name); err != nil {
			return loaded, err
		}
		switch {
		case member.Err != nil:
		case slices.Contains(platforms, "linux/"+member.Facts.Arch):
			loaded.Nodes = append(loaded.Nodes, member.Name())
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

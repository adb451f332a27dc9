package processor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/journal"
	"github.com/slipway/slipway/internal/cluster/lock"
	"github.com/slipway/slipway/internal/drivers"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/run/runner"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// mode says what a run may do, and so which locks it needs.
type mode int

const (
	readOnly mode = iota
	// changing needs the lock on a majority of the masters.
	changing
	// withoutMajority locks the masters that can be reached, for a command that must work when most are gone.
	withoutMajority
)

// session is one run, with its driver and locks.
type session struct {
	state   *run.State
	runner  *runner.Runner
	opts    Options
	events  *emitter
	home    home.Dir
	closers []func()
	// entry is the run's in the cluster's history, once it has one.
	entry journal.Entry
}

// begin prepares a run. The context that it returns ends if the cluster's lock is lost.
func begin(ctx context.Context, file *clusterfile.Clusterfile, opts Options, mode mode) (context.Context, *session, error) {
	name := file.Metadata.Name
	if err := checkName(name); err != nil {
		return nil, nil, err
	}
	if opts.DryRun && mode != readOnly {
		return nil, nil, noDryRun()
	}
	s := &session{opts: opts, events: &emitter{handle: opts.Events}, home: home.Find(opts.Home)}
	driver := opts.Driver
	if driver == nil {
		sharing := logins.Sharing{Pool: opts.logins}
		if mode != readOnly {
			// Until its first change, a run may have locked only the masters of an outdated file, and be refused.
			sharing.Series, sharing.InCharge = name, func() bool { return s.state.Changed.Load() }
			sharing.Waiting = s.warn
		}
		own := drivers.New(file, driverOptions(opts, s.events), sharing)
		driver = own
		s.closers = append(s.closers, func() { _ = own.Close() })
	}
	if mode != readOnly {
		unlock, err := lock.Local(s.home.Lock(name))
		if err != nil {
			s.end()
			return nil, nil, refusal(ctx, "", err)
		}
		var lose context.CancelCauseFunc
		ctx, lose = context.WithCancelCause(ctx)
		locks := lock.NewMasters(mode == changing, lose)
		driver = lockingDriver{driver, locks}
		s.closers = append(s.closers, unlock, func() { lose(nil) }, locks.Release)
	}
	s.state = &run.State{
		Cluster: &desired.Cluster{File: file}, Driver: driver, Observer: observe.New(file, driver),
		Store: &desired.Store{Dir: opts.storeDir(), CacheDir: s.home.Cache(), ReadOnly: mode == readOnly, Offline: opts.Offline || opts.store != "", DefaultBase: s.defaultBase},
		Request: plan.Request{
			Waived: slices.Concat(file.Spec.SkipChecks, opts.SkipChecks), SkipHooks: opts.SkipHooks, Forget: opts.Forget, DeleteVolumes: opts.DeleteVolumes,
			NoVolumes: opts.NoVolumes, AppsHaveRun: opts.appsHaveRun,
		},
		Settings: run.Settings{Verbose: opts.Verbose, DirectUploads: opts.DirectUploads, BackupDir: cmp.Or(opts.backups, s.home.Backups())},
		Operator: run.Operator{Confirm: s.confirm, ConfirmObjects: s.confirmObjects},
	}
	s.closers = append(s.closers, s.state.Close)
	return ctx, s, nil
}

// orDryRun returns the mode that a command with a dry run needs.
func (m mode) orDryRun(opts Options) mode {
	if opts.DryRun {
		return readOnly
	}
	return m
}

// run takes the cluster through a pipeline. It returns an *Error, or nil.
func (s *session) run(ctx context.Context, pipeline []phases.Phase) error {
	s.runner = &runner.Runner{
		State: s.state, Concurrency: s.opts.concurrency(), DryRun: s.opts.DryRun,
		Report: func(phase, node string) runner.Reporter { return reporter{s.events, phase, node} },
	}
	failures, err := s.runner.Run(ctx, pipeline)
	if err != nil {
		return &Error{Code: CodeInvalid, Err: err}
	}
	return errorOfRun(ctx, failures)
}

// task is for work outside any phase.
func (s *session) task() *run.Task {
	return run.NewTask(s.state, nil, reporter{emitter: s.events}, run.Doing, nil)
}

func (s *session) warn(message string) { s.task().Warn(message) }

func (s *session) announce(host clusterfile.Host) {
	s.events.emit(Event{Kind: EventNode, Node: host.String(), Message: strings.Join(roleNames(host.Roles), ",")})
}

func noDryRun() error {
	return &Error{Code: CodeInvalid, Err: errors.New("this command has no dry run, and nothing was done")}
}

func driverOptions(opts Options, events *emitter) infradriver.Options {
	dir := home.Find(opts.Home)
	return infradriver.Options{
		CacheDir: dir.Cache(), StoreDir: dir.Images(), KnownHosts: dir.KnownHosts(), Offline: opts.Offline, ReadOnly: opts.DryRun, Sealed: opts.twin,
		Prompt: opts.Prompt, Log: reporter{emitter: events}.Log,
	}
}

// sharingLogins lets the sessions of one command log in to each host once, until logOut is called.
func sharingLogins(opts Options) (_ Options, logOut func()) {
	if opts.Driver != nil || opts.logins != nil {
		return opts, func() {}
	}
	// The sessions and the logins must still hand over one event at a time.
	events := &emitter{handle: opts.Events}
	opts.Events, opts.logins = events.emit, drivers.NewPool(driverOptions(opts, events))
	return opts, func() { _ = opts.logins.Close() }
}

func (s *session) end() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

package processor

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/cluster/lock"
	"github.com/slipway/slipway/internal/drivers"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// access says what a run may do, and so which locks it needs.
type access int

const (
	readOnly access = iota
	// changing needs the lock on a majority of the masters.
	changing
	// destroying must work when most masters are gone.
	destroying
)

// session is a runner with its driver and locks.
type session struct {
	runner
	home    home.Dir
	closers []func()
}

// begin prepares a run. The context that it returns ends if the cluster's lock is lost.
func begin(ctx context.Context, file *clusterfile.Clusterfile, opts Options, mode access) (context.Context, *session, error) {
	name := file.Metadata.Name
	if err := checkName(name); err != nil {
		return nil, nil, err
	}
	if opts.DryRun && mode != readOnly {
		return nil, nil, noDryRun()
	}
	s := &session{home: home.Find(opts.Home)}
	driver, events := opts.Driver, &emitter{handle: opts.Events}
	if driver == nil {
		sharing := logins.Sharing{Pool: opts.logins}
		if mode != readOnly {
			// Until its first change, a run may have locked only the masters of an outdated file, and be refused.
			sharing.Series, sharing.InCharge = name, func() bool { return s.cluster.Changed.Load() }
		}
		own := drivers.New(file, driverOptions(opts, events), sharing)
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
	store := run.BaseOptions{StoreDir: s.home.Images(), CacheDir: s.home.Cache(), ReadOnly: mode == readOnly, Offline: opts.Offline}
	s.runner = runner{
		cluster: &run.Cluster{
			File: file, Driver: driver, Bases: run.NewBases(store), Images: run.NewImages(store),
			Waived: slices.Concat(file.Spec.SkipChecks, opts.SkipChecks), SkipHooks: opts.SkipHooks, DirectUploads: opts.DirectUploads,
		},
		events: events,
		opts:   opts,
	}
	s.closers = append(s.closers, s.cluster.Close)
	return ctx, s, nil
}

func noDryRun() error {
	return &Error{Code: CodeInvalid, Err: errors.New("this command has no dry run, and nothing was done")}
}

func driverOptions(opts Options, events *emitter) infradriver.Options {
	dir := home.Find(opts.Home)
	return infradriver.Options{
		CacheDir: dir.Cache(), StoreDir: dir.Images(), KnownHosts: dir.KnownHosts(), Offline: opts.Offline, ReadOnly: opts.DryRun,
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

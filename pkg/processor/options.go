package processor

import (
	"cmp"
	"context"
	"time"

	"filippo.io/age"

	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// Options adjusts a run. The zero value works.
type Options struct {
	// Home is the folder of the image store and the cache. The default is $SLIPWAY_HOME, or a
	// folder under the user's data folder.
	Home string
	// Driver replaces the built-in one. The caller closes it.
	Driver infradriver.Driver
	// Phases replaces [ApplyPhases] in Apply, and in the commands that end in one. It must keep those, in their order.
	Phases []phases.Phase
	// Events is told what happens, one event at a time. It must not block for long.
	Events func(Event)
	// Confirm is shown the nodes that a run would remove or replace, with their volumes, and stops it
	// by returning an error. Nil refuses; [Agree] asks nobody.
	Confirm func(ctx context.Context, nodes []Node) error
	// ConfirmObjects is shown the objects of applications that a run would delete or keep, and stops it by
	// returning an error. With nil, Prune removes none, and [RemoveApplication] is refused.
	ConfirmObjects func(ctx context.Context, objects []Object) error
	// Prompt asks the user for an SSH password or passphrase, without showing what is typed. Nil
	// means that nobody can be asked.
	Prompt func(question string) (string, error)
	// Kubeconfig is the file that gets the cluster's context. The default is the user's own.
	Kubeconfig string
	// SkipChecks waives checks of Preflight for this run, besides those that the Clusterfile does.
	SkipChecks []string
	// Concurrency bounds how many nodes are in one phase at once. The default is 32.
	Concurrency int
	// DryRun makes a command change nothing. Apply, ScaleUp, ScaleDown, Upgrade and Restore return their
	// plan; Reset, Start, Stop, Backup and Exec have none, and fail with [CodeInvalid].
	DryRun bool
	// KeepOnFailure keeps the containers of a first create that fails before Init is done.
	KeepOnFailure bool
	// Prune lets Apply remove the nodes and the applications that the Clusterfile lacks, and applications' leftovers.
	Prune bool
	// NoWait ends a run without waiting for the applications to be ready.
	NoWait bool
	// Rerun names applications that Apply runs although they have not changed, as images without their tags.
	Rerun []string
	// DeleteVolumes lets a node go with the only copy of a volume, an application with its claims, and Reset delete the data that it would leave on SSH hosts.
	DeleteVolumes bool
	// Revert lets Apply undo changes that were made since the Clusterfile was last applied or fetched.
	Revert bool
	// Source tells the Clusterfile from others that are applied from this Home, as its absolute path
	// does. What one Source has applied, it may take back without Revert. With none, nothing is remembered.
	Source string
	// Force drains nodes in spite of disruption budgets, and removes those that run but cannot be logged in to.
	Force bool
	// DrainTimeout is how long a node may take to drain. The default is two minutes.
	DrainTimeout time.Duration
	// Batch is how many workers are upgraded at once. The default is a tenth of them, and at least one.
	Batch uint
	// NoUpgrade refuses a run that would begin an upgrade.
	NoUpgrade bool
	// Forget lets Reset end without the hosts that cannot be reached, which keep all that they have.
	Forget bool
	// SkipHooks makes Reset run no hooks.
	SkipHooks bool
	// NoVolumes leaves the volumes out of a Backup, and has Restore leave those on the nodes as they are.
	NoVolumes bool
	// Identities are files of private keys, age's or SSH's, that open an encrypted backup.
	Identities []string
	// PassphraseFile has the passphrase that encrypts or opens a backup, in the place of what spec.backup says.
	PassphraseFile string
	// DirectUploads sends each host all that it needs over SSH, and has none pass the base on.
	DirectUploads bool
	// Offline forbids downloads.
	Offline bool
	// Verbose makes kubeadm say more, in events of kind EventDebug.
	Verbose bool

	// logins, if set, outlive one session.
	logins *logins.Pool
	// command names the call in the cluster's history. restored says that it has changed the cluster before its apply.
	command  string
	restored bool
	// twin seals new containers off, and lets a backup be of another name. store, if set, is the only source of images.
	twin  bool
	store string
	// appsHaveRun is for a twin's restore, which has other secrets and variables than the backup's cluster had.
	appsHaveRun bool
	// backups, if set, gets the backup before an upgrade. key opens the backup that is made of a snapshot.
	backups string
	key     age.Identity
}

// emit is for an event outside any session.
func (o Options) emit(event Event) { (&emitter{handle: o.Events}).emit(event) }

func (o Options) storeDir() string { return cmp.Or(o.store, home.Find(o.Home).Images()) }

const defaultConcurrency = 32

func (o Options) concurrency() int { return cmp.Or(max(o.Concurrency, 0), defaultConcurrency) }

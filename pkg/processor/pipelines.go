// Package processor has a call for each command that acts on a cluster, and the pipelines that these run.
package processor

import (
	"github.com/slipway/slipway/internal/apps/provision"
	"github.com/slipway/slipway/internal/operations/backup"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/operations/certificates"
	"github.com/slipway/slipway/internal/operations/loadimage"
	"github.com/slipway/slipway/internal/operations/power"
	"github.com/slipway/slipway/internal/operations/quorum"
	"github.com/slipway/slipway/internal/operations/remove"
	"github.com/slipway/slipway/internal/operations/restore"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/run/runner"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// ApplyPhases is the pipeline of [Apply], and so of [ScaleUp], [ScaleDown] and [Upgrade].
func ApplyPhases() []phases.Phase {
	return []phases.Phase{
		phases.Check(),
		phases.Preflight(),
		phases.Repair(),
		phases.Upgrade(),
		phases.Bootstrap(),
		phases.Init(),
		phases.JoinMasters(),
		phases.JoinNodes(),
		phases.Addons(),
		phases.Verify(),
		phases.Guest(),
		phases.Finish(),
		phases.Remove(),
	}
}

// rollbackPhases follow a first create that has failed before its control plane worked.
func rollbackPhases() []phases.Phase {
	return []phases.Phase{runner.Doing(remove.RollBack, phases.Phase{Name: "Rollback"})}
}

func resetPhases(reset remove.Reset) []phases.Phase {
	return []phases.Phase{
		runner.Doing(reset.Find, phases.Phase{Name: "Find"}),
		runner.Doing(reset.Confirm, phases.Phase{Name: "Confirm"}),
		runner.Doing(remove.Clean, phases.Phase{
			Name: "Clean", Nodes: where(func(m *run.Member) bool { return m.Intent == plan.Reset && !m.Disposable }),
			PreHooks:  []clusterfile.Action{clusterfile.PreReset, clusterfile.PreCleanHost},
			PostHooks: []clusterfile.Action{clusterfile.PostCleanHost, clusterfile.PostReset},
		}),
		runner.Doing(remove.Containers, phases.Phase{Name: "Remove", Start: phases.AfterAll}),
	}
}

// nodePhases do something to the nodes that a user has named, through the API.
func nodePhases(find run.Look, name string, do run.Look) []phases.Phase {
	return []phases.Phase{runner.Doing(find, phases.Phase{Name: "Find"}), runner.Doing(do, phases.Phase{Name: name})}
}

func backupPhases(b *backup.Backup) []phases.Phase {
	return []phases.Phase{runner.Doing(b.Steps, phases.Phase{Name: "Backup"})}
}

func snapshotPhases(f *backup.Fetch) []phases.Phase {
	return []phases.Phase{runner.Doing(f.Steps, phases.Phase{Name: "Snapshot"})}
}

// quorumPhases end with one master serving, and the record rid of those that are given up. ApplyPhases follow.
func quorumPhases(r *quorum.Recovery) []phases.Phase {
	return []phases.Phase{
		runner.Doing(r.Find, phases.Phase{Name: "Find"}),
		runner.Doing(r.Recover, phases.Phase{Name: "Recover", Nodes: phases.Leader}),
	}
}

// restorePhases end with the first master serving the backup's data. ApplyPhases follow.
func restorePhases(r *restore.Restoration) []phases.Phase {
	return []phases.Phase{
		phases.Check(),
		runner.Doing(r.Read, phases.Phase{Name: "Find"}),
		phases.Preflight(),
		runner.Doing(r.Prepare, phases.Phase{
			Name: "Install", Nodes: phases.EveryNode,
			PreHooks: []clusterfile.Action{clusterfile.PreInstall, clusterfile.PreScaleUp, clusterfile.PreInitHost},
		}),
		runner.Doing(r.SendVolumes, phases.Phase{Name: "Volumes", Gate: true}),
		runner.Doing(restore.Mark, phases.Phase{Name: "Mark", Nodes: phases.Masters, Start: phases.AfterSuccess, Gate: true}),
		runner.Doing(restore.Clear, phases.Phase{Name: "Clear", Nodes: where(func(m *run.Member) bool { return m.Intent == plan.Restore })}),
		runner.Doing(r.Survey, phases.Phase{Name: "Survey", Gate: true}),
		runner.Doing(run.Concat(bootstrap.Install, bootstrap.Patch, restore.PlaceVolumes), phases.Phase{Name: "Bootstrap", Nodes: phases.EveryNode}),
		runner.Doing(provision.Steps, phases.Phase{Name: "Images", Nodes: phases.Workers}),
		runner.Doing(r.StartMaster, phases.Phase{Name: "Restore", Nodes: phases.Leader}),
		runner.Doing(restore.Unmark, phases.Phase{Name: "Record"}),
	}
}

func renewalPhases(r *certificates.Renewal) []phases.Phase {
	return []phases.Phase{
		runner.Doing(r.Find, phases.Phase{Name: "Find"}),
		runner.Doing(r.Revive, phases.Phase{Name: "Revive", Nodes: where(r.InTrouble)}),
		runner.Doing(r.Master, phases.Phase{Name: "Masters", Nodes: where((*run.Member).IsUsableMaster), Start: phases.AfterAll}),
		// Any node that cannot be worked on fails here, when the others have been renewed.
		runner.Doing(r.Worker, phases.Phase{Name: "Kubelets", Nodes: where(func(m *run.Member) bool { return !m.IsUsableMaster() }), Start: phases.AfterAll}),
		runner.Doing(r.Record, phases.Phase{Name: "Record", Start: phases.AfterAll}),
	}
}

// loadPhases name an image in the record only once it is served, and remove what it replaces only
// after that, so a run that is cut off leaves one of the two whole.
func loadPhases(l *loadimage.Load) []phases.Phase {
	return []phases.Phase{
		runner.Doing(l.Find, phases.Phase{Name: "Find"}),
		runner.Doing(l.Read, phases.Phase{Name: "Read"}),
		runner.Doing(l.Check, phases.Phase{Name: "Preflight"}),
		runner.Doing(l.Store, phases.Phase{Name: "Registry", Nodes: where((*run.Member).IsUsableMaster)}),
		runner.Doing(l.Record, phases.Phase{Name: "Record", Gate: true}),
		runner.Doing(l.Import, phases.Phase{Name: "Load", Nodes: phases.EveryNode}),
	}
}

func startPhases(find run.Look) []phases.Phase {
	return []phases.Phase{
		runner.Doing(find, phases.Phase{Name: "Find"}),
		runner.Doing(power.Start, phases.Phase{Name: "Start"}),
		runner.Doing(verify.Resumed, phases.Phase{Name: "Resume", Nodes: where(func(m *run.Member) bool { return m.Disposable && m.Started() })}),
	}
}

func stopPhases(find run.Look, stop power.Stop) []phases.Phase {
	running := func(masters bool) func(*phases.Task) bool {
		return where(func(m *run.Member) bool {
			return m.Disposable && m.Power == infradriver.Running && m.Host.IsMaster() == masters
		})
	}
	return []phases.Phase{
		runner.Doing(run.Concat(find, stop.Check), phases.Phase{Name: "Find"}),
		runner.Doing(stop.Node, phases.Phase{Name: "StopNodes", Nodes: running(false), Gate: true}),
		runner.Doing(stop.Node, phases.Phase{Name: "StopMasters", Nodes: running(true)}),
	}
}

// where selects a phase's nodes by what the run knows of them.
func where(test func(*run.Member) bool) func(*phases.Task) bool {
	return func(task *phases.Task) bool { return test((*run.Task)(task).Member()) }
}

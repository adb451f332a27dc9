// Package guard does all that destroys. Each function finds out how things stand, has Check decide, and only
// then acts. The linter keeps other packages from calling what these do.
package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Act is something that destroys, or that cannot be taken back.
type Act string

// The values of Act.
const (
	// ActRetire begins the removal of nodes that do work.
	ActRetire Act = "retire"
	ActDrain  Act = "drain"
	// ActRemoveEtcdMember is for a master that goes, or whose data is lost.
	ActRemoveEtcdMember Act = "remove the etcd member"
	ActSetDataAside     Act = "set etcd's data aside"
	// ActDeleteNode deletes a Node, or its pods.
	ActDeleteNode    Act = "delete the Node"
	ActDeleteVolumes Act = "delete the volumes"
	// ActWipe takes the cluster off a host, or destroys a container.
	ActWipe Act = "wipe"
	// ActClear takes a node out of its cluster for a restore.
	ActClear Act = "clear"
	// ActRestoreVolumes gives volumes a backup's data, or another node.
	ActRestoreVolumes Act = "restore the volumes"
	// ActGiveUpMembers makes one master's etcd the only member.
	ActGiveUpMembers Act = "give up the other masters"
	// ActRollBack destroys the containers of a first create that has failed.
	ActRollBack      Act = "roll back"
	ActReplaceBackup Act = "write the backup"
	// ActDeleteObjects is for those of an application.
	ActDeleteObjects Act = "delete the objects"
)

// Present is how things stand just before an Act. What an Act does not depend on is left out.
type Present struct {
	// Intent is the plan's for the node.
	Intent    plan.Intent
	Confirmed bool
	// Failed names a phase of the run that has failed.
	Failed string
	// Marked says that the record tells a later run to go on with the removal, or the restore.
	Marked bool
	// Hook names one that has yet to run on a container, which would be the last chance.
	Hook string
	// Orphaned says that the Node is from before a wipe or a restore, so that none of its pods runs.
	Orphaned bool
	// Unjoined names a node that is to stay, and has not joined.
	Unjoined string
	// Volumes are those that would go with the node now, and Agreed those of the plan.
	Volumes, Agreed []storage.Volume
	// Members are etcd's, and Goes tells the node's own.
	Members []etcd.Member
	Goes    func(etcd.Member) bool
	// Majority says that etcd has one.
	Majority bool
	// Worthless says that this run has created the cluster, which has never worked.
	Worthless bool
	// Snapshot is of the cluster that is to be backed up.
	Snapshot *snapshot.Snapshot
}

// Check returns an error unless the Act is safe now.
func Check(act Act, now Present) error {
	switch act {
	case ActRetire:
		return cmp.Or(now.planned(act, plan.Remove, plan.Forget), now.nothingFailed(), now.successorsJoined())
	case ActDrain:
		// A Node that the record lacks does not wait for the rest of the run, since nothing reaches its pods.
		if now.Intent == plan.Forget {
			return cmp.Or(now.planned(act, plan.Forget), now.volumesAgreed())
		}
		return cmp.Or(now.planned(act, plan.Remove), now.nothingFailed(), now.volumesAgreed())
	case ActDeleteNode:
		if now.Orphaned {
			return nil
		}
		return now.planned(act, plan.Remove, plan.Forget, plan.Replace)
	case ActRemoveEtcdMember:
		return cmp.Or(now.planned(act, plan.Remove, plan.Forget, plan.Rejoin, plan.Replace), etcd.CheckRemoval(now.Members, now.Goes))
	case ActSetDataAside:
		return now.planned(act, plan.Rejoin)
	case ActDeleteVolumes:
		return now.planned(act, plan.Remove, plan.Forget)
	case ActWipe:
		// One host that cannot be cleaned must not keep the cluster on the others.
		if now.Intent == plan.Reset {
			return cmp.Or(now.planned(act, plan.Reset), now.hooksRun())
		}
		return cmp.Or(now.planned(act, plan.Remove), now.nothingFailed(), now.marked(), now.hooksRun())
	case ActClear:
		return cmp.Or(now.planned(act, plan.Restore), now.nothingFailed(), now.marked())
	case ActRestoreVolumes:
		return now.marked()
	case ActGiveUpMembers:
		if now.Majority {
			return errors.New("etcd has its majority again, so no master is given up: see `slipway status`")
		}
		return cmp.Or(now.agreed(act), now.nothingFailed())
	case ActRollBack:
		if now.Worthless {
			return nil
		}
		return errors.New("the containers stay, because they may hold data")
	case ActDeleteObjects:
		return cmp.Or(now.agreed(act), now.nothingFailed())
	case ActReplaceBackup:
		return health.Backup(now.Snapshot)
	}
	return fmt.Errorf("there is no rule for %q", act)
}

// planned wants one of the intents, and the user's word if that destroys.
func (p Present) planned(act Act, intents ...plan.Intent) error {
	if !slices.Contains(intents, p.Intent) {
		return fmt.Errorf("refusing to %s, since the plan is to %s the node", act, cmp.Or(p.Intent, plan.Keep))
	} else if p.Intent.Destroys() {
		return p.agreed(act)
	}
	return nil
}

func (p Present) agreed(act Act) error {
	if !p.Confirmed {
		return fmt.Errorf("refusing to %s, since nobody has agreed to that", act)
	}
	return nil
}

func (p Present) nothingFailed() error {
	if p.Failed != "" {
		return fmt.Errorf("it stays, because %s has failed", p.Failed)
	}
	return nil
}

func (p Present) successorsJoined() error {
	if p.Unjoined != "" {
		return fmt.Errorf("it stays until %s has joined", p.Unjoined)
	}
	return nil
}

func (p Present) hooksRun() error {
	if p.Hook != "" {
		return fmt.Errorf("it stays until its hook %s has run", p.Hook)
	}
	return nil
}

func (p Present) marked() error {
	if !p.Marked {
		return errors.New("it stays, because the cluster's record would not tell a later run to go on")
	}
	return nil
}

// volumesAgreed fails if a node has gained data since the plan, in which the user saw what would go.
func (p Present) volumesAgreed() error {
	for _, volume := range p.Volumes {
		if volume.Wanted() && !slices.ContainsFunc(p.Agreed, func(v storage.Volume) bool { return v.ID() == volume.ID() }) {
			return fmt.Errorf("it stays, because it now has the only copy of %s, which was not in the plan: run this again", volume)
		}
	}
	return nil
}

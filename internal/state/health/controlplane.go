package health

import (
	"errors"
	"slices"
	"strconv"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

func (r *Report) checkAPI(snap *snapshot.Snapshot) {
	for _, node := range snap.Nodes {
		if found := node.Examination; found != nil && found.APIErr != nil {
			r.addf(API, node.NameOrLabel(), "the API server is not ready: %s", brief(found.APIErr))
		} else if found != nil && found.ControllersErr != nil {
			r.addf(API, node.NameOrLabel(), "%s", brief(found.ControllersErr))
		}
	}
	if snap.API.Err != nil {
		r.addf(API, "", "%s", brief(snap.API.Err))
	} else if !snap.API.Answers {
		r.addf(API, "", "the Kubernetes API does not answer")
	}
}

func (r *Report) checkEtcd(snap *snapshot.Snapshot) {
	switch {
	case snap.Authority == nil: // the API's problem
	case !snap.Etcd.Listed:
		r.addf(Etcd, "", "etcd's members were not asked")
	case snap.Etcd.Err != nil:
		r.addf(Etcd, "", "etcd does not answer: %v", snap.Etcd.Err)
	case snap.Etcd.Members != nil:
		r.checkMembers(snap.Etcd.Members, snap.Record)
	}
}

func (r *Report) checkMembers(members []etcd.Member, record *records.Record) {
	for _, member := range members {
		id := strconv.FormatUint(member.ID, 16)
		r.EtcdMembers = append(r.EtcdMembers, member)
		switch node, _ := record.Node(member.Name); {
		case slices.ContainsFunc(r.Problems, func(p Problem) bool { return p.Kind == Etcd && p.Node == member.Name && p.Node != "" }):
			r.EtcdMembers[len(r.EtcdMembers)-1].Err = errors.New("its data is at fault")
		case member.Learner:
			r.addf(Etcd, member.Name, "etcd member %s is a learner, left by an unfinished join; `slipway apply` goes on with that", id)
		case record != nil && !node.IsMaster():
			r.addf(Etcd, member.Name, "etcd member %s belongs to no master of the cluster", id)
		case member.Err != nil:
			r.addf(Etcd, member.Name, "etcd member %s is unhealthy: %s", id, brief(member.Err))
		}
	}
	if record == nil {
		return
	}
	for _, master := range record.Masters() {
		if !slices.ContainsFunc(members, func(m etcd.Member) bool { return m.Name == master.Name }) {
			r.addf(Etcd, master.Name, "the master is not a member of etcd")
		}
	}
}

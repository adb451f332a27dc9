package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/etcd"
)

// Etcd returns a client of the member on a master, for the caller to close.
func (c *Cluster) Etcd(on *Member) (*etcd.Client, error) {
	// A master that this run has made had no credentials when it was asked.
	for _, holder := range append([]*Member{on}, c.All()...) {
		if holder.authority == nil {
			continue
		}
		if client, err := etcd.Connect(on.Node, holder.PKI()); !errors.Is(err, etcd.ErrNoCredentials) {
			return client, err
		}
	}
	return nil, etcd.ErrNoCredentials
}

// EtcdMembers lists etcd's members, each as healthy as its own master finds it. With an external
// etcd there are none.
func (c *Cluster) EtcdMembers(ctx context.Context) ([]etcd.Member, error) {
	// Only a run that has the settings knows for sure; one that merely looks goes by the credentials.
	if c.Kubeadm != nil && c.Kubeadm.ExternalEtcd() != nil {
		return nil, nil
	} else if c.Kubeadm == nil && (c.Leader == nil || c.Leader.PKI()["pki/etcd/healthcheck-client.crt"] == nil) {
		return nil, nil
	}
	type view struct {
		of      *Member
		members []etcd.Member
		err     error
	}
	var views []*view
	var looking sync.WaitGroup
	for _, master := range c.All() {
		if !master.Host.IsMaster() || master.Node == nil || master.Client == nil || (!master.Started() && !master.Bootstrapped.Load() && c.Kubeadm != nil) {
			continue
		} else if master.Loss != "" && !master.votes {
			continue
		}
		seen := &view{of: master}
		views = append(views, seen)
		looking.Go(func() {
			var client *etcd.Client
			if client, seen.err = c.Etcd(master); seen.err != nil {
				return
			}
			defer client.Close()
			if seen.members, seen.err = client.Members(ctx); seen.err == nil {
				seen.err = client.Health(ctx)
			}
		})
	}
	looking.Wait()
	// A member that has lost touch may know of members that are gone.
	best := slices.IndexFunc(views, func(v *view) bool { return v.err == nil })
	if best < 0 {
		best = slices.IndexFunc(views, func(v *view) bool { return v.members != nil })
	}
	if best < 0 {
		return nil, cmp.Or(context.Cause(ctx), errors.New("etcd answers on no master"))
	}
	members, lost := views[best].members, c.LostMasters()
	for i := range members {
		members[i].Err = errors.New("no master that runs it can be reached")
		if at := slices.IndexFunc(views, func(v *view) bool { return v.of.Name() == members[i].Name }); at >= 0 {
			members[i].Err = views[at].err
		} else if at := slices.IndexFunc(lost, func(m *Member) bool { return m.Name() == members[i].Name }); at >= 0 {
			members[i].Err = errors.New(string(lost[at].Loss))
		}
	}
	return members, nil
}

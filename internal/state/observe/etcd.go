package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
)

// Etcd returns a client of the member on a master, for the caller to close.
func (o *Observer) Etcd(on *Machine) (*etcd.Client, error) {
	// A master that this run has made had no credentials when it was asked.
	for _, holder := range append([]*Machine{on}, o.machines...) {
		if holder.authority == nil {
			continue
		}
		if client, err := etcd.Connect(on.Conn(), holder.PKI()); !errors.Is(err, etcd.ErrNoCredentials) {
			return client, err
		}
	}
	return nil, etcd.ErrNoCredentials
}

// EtcdMembers lists etcd's members, each as healthy as its own master finds it. With an external
// etcd there are none.
func (o *Observer) EtcdMembers(ctx context.Context) ([]etcd.Member, error) {
	// Only a run that has the settings knows for sure; one that merely looks goes by the credentials.
	if o.scope.Kubeadm != nil && o.scope.Kubeadm.ExternalEtcd() != nil {
		return nil, nil
	} else if o.scope.Kubeadm == nil && (o.leader == nil || o.leader.PKI()["pki/etcd/healthcheck-client.crt"] == nil) {
		return nil, nil
	}
	type view struct {
		of      *Machine
		members []etcd.Member
		err     error
	}
	var views []*view
	var looking sync.WaitGroup
	for _, master := range o.machines {
		if !master.Host.IsMaster() || !master.Connected || master.Client == nil || (!master.Started() && !master.InstalledNow() && o.scope.Kubeadm != nil) {
			continue
		}
		seen := &view{of: master}
		views = append(views, seen)
		looking.Go(func() {
			ctx := ctx
			// Its etcd is most likely down, but may still have a vote.
			if master.Loss != "" {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, 3*time.Second)
				defer cancel()
			}
			var client *etcd.Client
			if client, seen.err = o.Etcd(master); seen.err != nil {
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
	best := slices.IndexFunc(views, func(v *view) bool { return v.err == nil && (v.of.Loss == "" || v.of.Votes) })
	if best < 0 {
		best = slices.IndexFunc(views, func(v *view) bool { return v.members != nil && v.of.Loss == "" })
	}
	if best < 0 {
		return nil, cmp.Or(context.Cause(ctx), errors.New("etcd answers on no master"))
	}
	members := views[best].members
	for i := range members {
		members[i].Err = errors.New("no master that runs it can be reached")
		at := slices.IndexFunc(views, func(v *view) bool { return v.of.Name == members[i].Name })
		if at < 0 {
			continue
		}
		// One that has lost its data may be healthy as the only member of another cluster.
		own := views[at]
		if members[i].Err = own.err; own.of.Loss != "" && (own.err != nil || len(own.members) != len(members)) {
			members[i].Err = errors.New(string(own.of.Loss))
		}
	}
	return members, nil
}

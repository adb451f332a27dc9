package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

func (m *Machine) readAPI(ctx context.Context, patience time.Duration) (seen snapshot.Served) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if seen.Record, seen.Err = records.FromSecret(ctx, m.Client); errors.Is(seen.Err, records.ErrDamaged) {
		seen.RecordErr, seen.Err = seen.Err, nil
	}
	if seen.Err == nil {
		seen.Origin, seen.Err = m.Client.Origin(ctx)
	}
	if seen.Err == nil && seen.Record == nil && seen.RecordErr == nil && m.Established() {
		var configured bool
		if configured, seen.Err = m.Client.Configured(ctx); seen.Err == nil && !configured {
			seen.Bare = true
			seen.Joined, seen.Err = command.Modified(ctx, m.Conn(), snapshot.KubeletConf)
		}
	}
	seen.Read = seen.Err == nil
	return seen
}

func (o *Observer) readNodes(ctx context.Context, leaderServes bool) {
	var api snapshot.API
	if leaderServes && o.leader.Loss == "" {
		api.Nodes, api.Err = o.leader.Client.Nodes(ctx)
		api.Answers = api.Err == nil
	}
	o.whole.API = api
	o.matchObjects()
}

func (o *Observer) matchObjects() {
	objects := map[string]*corev1.Node{}
	for i, node := range o.whole.API.Nodes {
		objects[node.Name] = &o.whole.API.Nodes[i]
	}
	for _, machine := range o.machines {
		machine.Object = objects[machine.Name]
	}
}

func (o *Observer) listIgnoredPolicies(ctx context.Context) {
	if o.whole.IgnoredPolicies = nil; o.whole.API.Answers && o.whole.Record.IgnoresPolicy() {
		o.whole.IgnoredPolicies, o.whole.API.Err = o.leader.Client.NetworkPolicies(ctx)
	}
}

// listen finds out whether the kubelets of Nodes that count as Ready have fallen silent.
func (o *Observer) listen(ctx context.Context, report Reporter, chosen func(*snapshot.Node) bool) {
	// A little more than kubelet leaves between two heartbeats.
	const interval = 12 * time.Second
	each(o.those(func(m *Machine) bool { return m.MayStillRun() && chosen(&m.Node) }), func(_ int, machine *Machine) {
		report.Await("listening for the heartbeat of " + machine.Name)
		api := o.leader.Client
		before := api.Heartbeat(ctx, machine.Name)
		select {
		case <-ctx.Done():
		case <-time.After(interval):
			machine.Silent = !before.IsZero() && api.Heartbeat(ctx, machine.Name).Equal(before)
		}
	})
}

// lookAtVolumes looks at the disks also if the API does not list the volumes.
func (o *Observer) lookAtVolumes(ctx context.Context, chosen func(*snapshot.Node, []storage.Volume) bool) {
	var volumes snapshot.Volumes
	if o.whole.API.Answers {
		volumes.All, volumes.Err = storage.Volumes(ctx, o.leader.Client)
		volumes.Listed = volumes.Err == nil
	}
	o.whole.Volumes = volumes
	each(o.machines, func(_ int, machine *Machine) {
		machine.Disk, machine.DiskErr = storage.OnNode{}, nil
		if machine.Facts != nil && machine.Connected && chosen(&machine.Node, volumes.All) {
			machine.Disk, machine.DiskErr = machine.lookAtDisk(ctx, volumes.All)
		}
	})
}

// LostWith looks anew for the data that only the named nodes of the record have. Unlike Inspect, it
// may be called while other tasks are at work.
func (o *Observer) LostWith(ctx context.Context, api *kube.API, record *records.Record, names []string) ([]storage.Volume, error) {
	volumes, err := storage.Volumes(ctx, api)
	if err != nil {
		return nil, err
	}
	going := o.those(func(m *Machine) bool { return slices.Contains(names, m.Name) && m.IsNodeOf(record) })
	snap := snapshot.Snapshot{Volumes: snapshot.Volumes{Listed: true, All: volumes}, Nodes: make([]*snapshot.Node, len(going))}
	each(going, func(i int, machine *Machine) {
		snap.Nodes[i] = &snapshot.Node{Name: machine.Name}
		snap.Nodes[i].Disk, snap.Nodes[i].DiskErr = machine.lookAtDisk(ctx, volumes)
	})
	return snap.LostWith(names)
}

func (m *Machine) lookAtDisk(ctx context.Context, volumes []storage.Volume) (storage.OnNode, error) {
	disk, err := storage.Look(ctx, m.Conn(), m.Name, volumes)
	if err != nil {
		return disk, fmt.Errorf("%s: %w", m.Label(), err)
	}
	return disk, nil
}

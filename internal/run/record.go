package run

import (
	"cmp"
	"context"
	"sync"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// SaveRecord stores the next generation of the record, in the API and on the masters. c.Record,
// which other tasks may be reading, stays as it is; the changes of one run add up.
func (c *Cluster) SaveRecord(ctx context.Context, task *Task, change func(*records.Record)) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.saved == nil {
		c.saved = c.Record
	}
	next, err := records.Decode(c.saved.Encode())
	if err != nil {
		return err
	}
	change(next)
	if next.Follow(c.saved); next.Generation == c.saved.Generation {
		return nil
	}
	if err := next.ToSecret(ctx, c.API); err != nil {
		return err
	}
	c.saved = next
	file := infradriver.NewFile(install.RecordPath, 0o600, next.Encode())
	var writing sync.WaitGroup
	for _, member := range c.All() {
		installed := member.Installed(c.File.Metadata.Name) || member.Bootstrapped.Load()
		if !member.Host.IsMaster() || member.Err != nil || member.Gone.Load() || !installed {
			continue
		}
		writing.Go(func() {
			if err := task.Logged(member.Node, member.Label()+": ").WriteFiles(ctx, file); err != nil {
				task.Warn(member.Label() + " keeps an older copy of the record until the next apply: " + err.Error())
			}
		})
	}
	writing.Wait()
	return nil
}

// SavedRecord returns the record with the changes that SaveRecord has made.
func (c *Cluster) SavedRecord() *records.Record {
	c.saving.Lock()
	defer c.saving.Unlock()
	return cmp.Or(c.saved, c.Record)
}

// NetworkOf returns what the record says of the cluster's network.
func NetworkOf(record *records.Record) install.Network {
	network := install.Network{Builtin: record.CNI == clusterfile.CNIBuiltin, VIP: record.VIP}
	for _, node := range record.Nodes {
		network.Nodes = append(network.Nodes, install.Peer{Name: node.Name, Addresses: node.Addresses, PodCIDRs: node.PodCIDRs, Master: node.IsMaster()})
	}
	return network
}

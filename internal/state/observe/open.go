package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func (o *Observer) openListed(ctx context.Context) error {
	hosts := o.file.Hosts()
	if o.scope.MastersOnly {
		// Containers cost no login, and lead the driver to those that the Clusterfile lacks.
		hosts = slices.DeleteFunc(hosts, func(h clusterfile.Host) bool { return !h.IsMaster() && h.Address != "" })
	}
	machines, err := o.open(ctx, hosts, snapshot.Listed)
	if o.machines = machines; o.scope.MastersOnly {
		o.machines = o.those(func(m *Machine) bool { return m.Host.IsMaster() })
	}
	return err
}

// open returns a machine for each host, and then those that the driver has found besides.
func (o *Observer) open(ctx context.Context, hosts []clusterfile.Host, source snapshot.Source) ([]*Machine, error) {
	opened, err := o.driver.Open(ctx, hosts)
	if err != nil {
		return nil, err
	} else if len(opened) < len(hosts) {
		return nil, fmt.Errorf("the driver opened %d machines for %d hosts", len(opened), len(hosts))
	}
	machines := make([]*Machine, len(opened))
	for i := range opened {
		if i == len(hosts) {
			source = snapshot.Found
		}
		machines[i] = NewMachine(opened[i], source)
	}
	return machines, nil
}

// openUnlisted adds the machines that the record has and the Clusterfile lacks, and returns them.
func (o *Observer) openUnlisted(ctx context.Context) ([]*Machine, error) {
	if o.whole.Record == nil {
		return nil, nil
	} else if o.scope.Unlisted == nil {
		return o.openRecorded(ctx)
	}
	unlisted, err := o.scope.Unlisted(o.Snapshot())
	if err != nil || len(unlisted) == 0 {
		return nil, err
	}
	hosts := make([]clusterfile.Host, len(unlisted))
	for i := range unlisted {
		hosts[i] = unlisted[i].Host
	}
	machines, err := o.open(ctx, hosts, snapshot.Recorded)
	if err != nil {
		return nil, err
	}
	recorded, names := records.HostsOf(o.whole.Record.Nodes), sets.New[string]()
	for i, machine := range machines[:len(hosts)] {
		// Whatever answers at its address, an unlisted node is the one in the record.
		machine.Host.Name, machine.goes = recorded.Node(hosts[i]).Name, unlisted[i].Goes
		machine.Name = machine.Host.Name
		names.Insert(machine.Name)
	}
	for _, found := range o.those(func(m *Machine) bool { return m.Source == snapshot.Found && names.Has(m.Name) }) {
		o.Drop(found)
	}
	return o.add(machines), nil
}

// openRecorded goes by the addresses in the record, and by the Clusterfile's logins.
func (o *Observer) openRecorded(ctx context.Context) (added []*Machine, _ error) {
	var hosts []clusterfile.Host
	hasContainers := false
	for _, node := range o.whole.Record.Nodes {
		if node.SSH.Address == "" {
			hasContainers = true
		} else if !slices.ContainsFunc(o.machines, func(m *Machine) bool {
			return m.Name == node.Name || (m.Source == snapshot.Recorded && m.Login() == node.SSH)
		}) {
			hosts = append(hosts, clusterfiles.HostAt(o.file, node.SSH.Address, node.SSH.Port, node.Roles))
		}
	}
	// A Clusterfile of SSH hosts alone has not led the driver to the engine.
	if hasContainers && len(o.machines) > 0 && !slices.ContainsFunc(o.machines, func(m *Machine) bool { return m.Disposable }) {
		machines, err := o.open(ctx, nil, snapshot.Found)
		if added = o.add(machines); err != nil {
			return nil, err
		}
	}
	if len(hosts) == 0 {
		return added, nil
	}
	machines, err := o.open(ctx, hosts, snapshot.Recorded)
	for _, machine := range machines {
		machine.recordedUID = o.whole.Record.UID
	}
	return append(added, o.add(machines)...), err
}

// add leaves out the machines that the driver has found again.
func (o *Observer) add(machines []*Machine) []*Machine {
	machines = slices.DeleteFunc(machines, func(machine *Machine) bool {
		return machine.Source == snapshot.Found && slices.ContainsFunc(o.machines, func(m *Machine) bool { return m.Label() == machine.Label() })
	})
	o.machines = append(o.machines, machines...)
	return machines
}

// identify names the SSH hosts. A node keeps its name when its host's changes.
func (o *Observer) identify() {
	for _, machine := range o.machines {
		recorded, _ := o.whole.Record.NodeAt(machine.Login())
		machine.Name = cmp.Or(machine.Host.Name, machine.Inventory.Node, recorded.Name)
		// With no record to tell, a bare master beside nodes that have joined is not theirs.
		orphaned := o.whole.Record == nil && machine.Host.IsMaster() && machine.Host.Driver == clusterfile.DriverLocal && machine.Clean() &&
			slices.ContainsFunc(o.machines, func(m *Machine) bool { return m.Claimed && m.Started() })
		if !o.scope.Restores && (orphaned || machine.IsOtherMachineThan(recorded)) {
			machine.markUnreachable(errors.New("the cluster's node with local: true is another machine than this one: run Slipway there"))
			machine.opened.Node, machine.Connected = nil, false
			machine.SetFacts(o.file.Metadata.Name, nil)
		}
		if machine.Name == "" && machine.Facts != nil {
			machine.Name = strings.ToLower(machine.Facts.Hostname)
		}
	}
	o.matchObjects()
}

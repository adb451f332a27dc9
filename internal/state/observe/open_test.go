package observe

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// hostsDriver has SSH hosts that give the shortest facts there are.
type hostsDriver struct {
	infradriver.Driver
	infradriver.Node
	asked atomic.Int32
}

func (d *hostsDriver) Open(_ context.Context, hosts []clusterfile.Host) (machines []*infradriver.Machine, _ error) {
	for _, host := range hosts {
		machines = append(machines, &infradriver.Machine{Host: host, State: infradriver.Running, Node: d})
	}
	return machines, nil
}

func (d *hostsDriver) Run(_ context.Context, cmd infradriver.Command) error {
	_, err := fmt.Fprintf(cmd.Stdout, "hostname WEB%d\nend\n", d.asked.Add(1))
	return err
}

type silent struct{}

func (silent) Await(string) {}
func (silent) Log(string)   {}

func oneHost(t *testing.T) (*Observer, *hostsDriver) {
	file, err := clusterfile.FromFlags("demo", nil, "192.0.2.2", "")
	check(t, err)
	driver := &hostsDriver{}
	return New(file, driver), driver
}

func TestTheHostsOfTheRecordAreOpenedAndAskedOnce(t *testing.T) {
	o, driver := oneHost(t)
	known := &records.Record{Nodes: []records.Node{{Name: "worker", SSH: records.Login{Address: "192.0.2.3", Port: 22}}}}
	for range 2 {
		snap, err := o.Observe(t.Context(), silent{}, Scope{Known: known})
		check(t, err)
		if len(snap.Nodes) != 2 || snap.Nodes[0].Name != "web1" || snap.Nodes[1].Name != "worker" || snap.Nodes[1].Source != snapshot.Recorded || driver.asked.Load() != 2 {
			t.Fatalf("after %d questions: %+v", driver.asked.Load(), snap.Nodes)
		}
	}
}

// A restore installs a new host after its hooks, and then plans Bootstrap again. On the facts from
// between the two, that would save Slipway's own files over the host's originals.
func TestRegatherDropsTheFactsFromAfterAHookAndSparesEarlierSnapshots(t *testing.T) {
	o, _ := oneHost(t)
	before, err := o.Observe(t.Context(), silent{}, Scope{})
	check(t, err)
	machine := o.Machines()[0]
	want := func(hostname string) {
		t.Helper()
		if known, err := o.CurrentFacts(t.Context(), silent{}, machine); err != nil || known.Hostname != hostname {
			t.Errorf("got %+v, %v; want %s", known, err, hostname)
		}
	}
	want("WEB1")
	machine.Alter()
	want("WEB2")
	check(t, o.Regather(t.Context(), silent{}, o.Machines()))
	if want("WEB3"); before.Nodes[0].Facts.Hostname != "WEB1" {
		t.Error("the first snapshot has changed")
	}
}

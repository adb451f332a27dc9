package processor

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestSelection(t *testing.T) {
	var machines []*observe.Machine
	for i, host := range newBench(t, 2).file.Hosts() {
		machines = append(machines, observe.NewMachine(&infradriver.Machine{Host: host, Address: netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 2)})}, snapshot.Listed))
	}
	masterRole := []clusterfile.Role{clusterfile.RoleMaster}
	for want, chosen := range map[string]Selection{
		master + " " + worker1 + " " + worker2: {},
		master:                                 {Roles: masterRole},
		worker1:                                {Nodes: []string{"192.0.2.3", worker1}},
		master + " " + worker2:                 {Roles: masterRole, Nodes: []string{worker2}},
		"no node has the role gpu":             {Roles: []clusterfile.Role{"gpu"}},
		`the cluster has no node ""; it has demo-master-1, demo-node-1, demo-node-2`:    {Nodes: []string{""}},
		`the cluster has no node "web"; it has demo-master-1, demo-node-1, demo-node-2`: {Nodes: []string{worker1, "web"}},
	} {
		members, err := chosen.from(slices.Clone(machines))
		var got []string
		for _, member := range members {
			got = append(got, member.Name)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v: got %q, want %s", chosen, got, want)
		}
	}
}

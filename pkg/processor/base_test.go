package processor

import (
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestAClusterKeepsItsBase(t *testing.T) {
	stopped := &snapshot.Node{Source: snapshot.Listed, Power: infradriver.Stopped, Host: clusterfile.Host{Roles: []clusterfile.Role{clusterfile.RoleMaster}}}
	running, asleep := &snapshot.Snapshot{}, &snapshot.Snapshot{Nodes: []*snapshot.Node{stopped}}
	running.Record = &records.Record{Images: []records.Image{{Name: "recorded"}, {Name: "shop"}}}
	got := []string{presentBase(running, "noted"), presentBase(asleep, "noted"), presentBase(&snapshot.Snapshot{}, "noted")}
	if want := []string{"recorded", "noted", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

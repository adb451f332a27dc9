package registry

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestMastersAskThemselvesFirstAndWorkersSpread(t *testing.T) {
	file := &clusterfile.Clusterfile{}
	file.Spec.ClusterRegistry.Port = 5001
	var record records.Record
	for i, role := range []clusterfile.Role{clusterfile.RoleMaster, clusterfile.RoleMaster, clusterfile.RoleNode, clusterfile.RoleNode, clusterfile.RoleNode} {
		record.Nodes = append(record.Nodes, records.Node{
			Name: fmt.Sprint(i), Roles: []clusterfile.Role{role}, Addresses: []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("192.0.2.%d/24", i))},
		})
	}
	var got []string
	for _, node := range record.Nodes {
		got = append(got, strings.NewReplacer("192.0.2.", "", ":5001", "").Replace(fmt.Sprint(MirrorFor(file, &record, nil, node.Name).Masters)))
	}
	if want := "[0 1], [1 0], [0 1], [1 0], [0 1]"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

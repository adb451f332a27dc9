package phases

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// listener answers every command with one line of ss.
type listener struct {
	infradriver.Node
	program string
}

func (l listener) Run(_ context.Context, cmd infradriver.Command) error {
	_, err := io.WriteString(cmd.Stdout, `LISTEN 0 4096 192.0.2.2:5001 *:* users:(("`+l.program+`",pid=7,fd=3))`)
	return err
}

func TestPreflightJudgesTheRegistryOnlyIfItIsNeeded(t *testing.T) {
	store := t.TempDir()
	with, without := workshop{t, store, fakebase.Store(t, store, base.RegistryProgram)}, newWorkshop(t)
	serving := &records.Record{Served: []records.ServedImage{{Name: "a.test/web:1", Digest: "sha256:0", Loaded: true}}}
	for name, each := range map[string]struct {
		workshop workshop
		previous *records.Record
		program  string
		want     string
	}{
		"nothing to serve": {without, nil, "nginx", ""},
		"no program":       {without, serving, "registry", "has no bin/registry"},
		"a taken port":     {with, serving, "nginx", "port 5001 is taken"},
		"its own port":     {with, serving, "registry", ""},
	} {
		state := each.workshop.cluster(twoNodes, "")
		state.Leader.Node, state.Leader.Facts.Listening = listener{program: each.program}, []uint16{5001}
		_, err := servedImages(t.Context(), run.NewTask(state, nil, silent{}, false), each.previous)
		wantError(t, name, err, each.want)
	}
}

func TestMastersAskThemselvesFirstAndWorkersSpread(t *testing.T) {
	file := newWorkshop(t).cluster(twoNodes, "").File
	var record records.Record
	for i, role := range []clusterfile.Role{clusterfile.RoleMaster, clusterfile.RoleMaster, clusterfile.RoleNode, clusterfile.RoleNode, clusterfile.RoleNode} {
		record.Nodes = append(record.Nodes, records.Node{
			Name: fmt.Sprint(i), Roles: []clusterfile.Role{role}, Addresses: []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("192.0.2.%d/24", i))},
		})
	}
	var got []string
	for _, node := range record.Nodes {
		got = append(got, strings.NewReplacer("192.0.2.", "", ":5001", "").Replace(fmt.Sprint(mirrorFor(file, &record, nil, node.Name).Masters)))
	}
	if want := "[0 1], [1 0], [0 1], [1 0], [0 1]"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

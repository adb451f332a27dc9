package run

import (
	"context"
	"errors"
	"net"
	"path"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/kubeadm/pki"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// master has the given files, and an API server that does not answer.
func master(name string, contents map[string][]byte) *Member {
	return &Member{Facts: &facts.Facts{Contents: contents}, Machine: &infradriver.Machine{
		Host: clusterfile.Host{Name: name, Roles: []clusterfile.Role{clusterfile.RoleMaster}},
		API:  &infradriver.APIAccess{Dial: func(context.Context) (net.Conn, error) { return nil, errors.New("down") }},
	}}
}

func caFiles(t *testing.T, without string) map[string][]byte {
	t.Helper()
	authority, err := pki.NewAuthority(pki.Options{})
	check(t, err)
	contents := map[string][]byte{}
	for name, content := range authority.Files() {
		if name != without {
			contents[path.Join(pki.Dir, name)] = content
		}
	}
	return contents
}

func TestDiscoverTakesTheMasterWithACAAndTheNewestRecord(t *testing.T) {
	halfWritten, whole := caFiles(t, "pki/ca.crt"), caFiles(t, "")
	halfWritten[install.RecordPath] = cluster.Record{UID: "uid", Generation: 3}.Encode()
	whole[install.RecordPath] = cluster.Record{UID: "uid", Generation: 2}.Encode()

	state := &Cluster{Members: []*Member{master("a", halfWritten)}}
	defer state.Close()
	_, err := state.Discover(t.Context())
	if err != nil || state.Authority != nil || state.Leader.Name() != "a" {
		t.Fatalf("a half-written CA was taken up: %v", err)
	}

	state.Members = append(state.Members, master("b", whole))
	record, err := state.Discover(t.Context())
	check(t, err)
	if state.Leader.Name() != "b" || string(state.Authority.CACert()) != string(whole[CACertPath]) || record.Generation != 3 {
		t.Errorf("leader %s, generation %d", state.Leader.Name(), record.Generation)
	}
}

func TestDiscoverRefuses(t *testing.T) {
	noAccess := master("a", caFiles(t, ""))
	noAccess.API = nil
	for want, member := range map[string]*Member{
		"from a backup": master("a", caFiles(t, "pki/ca.key")),
		"newer Slipway": master("a", map[string][]byte{install.RecordPath: []byte(`{"format": 2}`)}),
		"the driver":    noAccess,
	} {
		if _, err := (&Cluster{Members: []*Member{member}}).Discover(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

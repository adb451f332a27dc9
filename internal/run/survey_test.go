package run

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// master has the given files, and an API server that does not answer.
func master(name string, contents map[string][]byte) *Member {
	contents[install.ConfigDir+"/inventory.json"] = []byte(`{"format": 1, "cluster": "demo"}`)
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

func TestDiscoverTakesTheMasterWithACAAndItsRecord(t *testing.T) {
	halfWritten, whole := caFiles(t, "pki/ca.crt"), caFiles(t, "")
	halfWritten[install.RecordPath] = records.Record{UID: "uid", Generation: 3}.Encode()
	whole[install.RecordPath] = records.Record{UID: "uid", Generation: 2}.Encode()

	state := demo(master("a", halfWritten))
	defer state.Close()
	record, err := state.Discover(t.Context())
	if err != nil || state.Authority != nil || state.Leader.Name() != "a" || record.Generation != 3 {
		t.Fatalf("a half-written CA was taken up: %v", err)
	}

	state.Members = append(state.Members, master("b", whole))
	record, err = state.Discover(t.Context())
	check(t, err)
	if state.Leader.Name() != "b" || string(state.Authority.CACert()) != string(whole[CACertPath]) || record.Generation != 2 {
		t.Errorf("leader %s, generation %d", state.Leader.Name(), record.Generation)
	}

	ahead := maps.Clone(whole)
	ahead[install.RecordPath] = records.Record{UID: "uid", Generation: 4}.Encode()
	state.Members = append(state.Members, master("c", ahead))
	if record, err = state.Discover(t.Context()); err != nil || record.Generation != 4 {
		t.Errorf("got %+v, %v; want the newest", record, err)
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
		if _, err := demo(member).Discover(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func demo(members ...*Member) *Cluster {
	return &Cluster{File: &clusterfile.Clusterfile{Metadata: clusterfile.Metadata{Name: "demo"}}, Members: members}
}

func TestTheFittestMasterLeads(t *testing.T) {
	ca := caFiles(t, "")
	for _, test := range []struct{ masters, want string }{
		{"bare bare", "0"}, {"bare founder", "1"}, {"joining founder", "1"}, {"bare joining", "1"},
		{"founder joined", "1"}, {"joining joined joined", "1"}, {"foreign founder", "1"},
	} {
		state := demo()
		for i, kind := range strings.Fields(test.masters) {
			member := master(strconv.Itoa(i), map[string][]byte{})
			member.Facts.Files = map[string]facts.File{}
			if kind != "bare" {
				maps.Copy(member.Facts.Contents, ca)
			}
			if kind == "joining" || kind == "joined" {
				member.Facts.Files[JoiningMark] = facts.File{}
			}
			if kind == "joined" || kind == "foreign" {
				member.Facts.Files[install.KubeletConfig] = facts.File{}
				member.Facts.Contents[KubeletConf] = []byte("kubelet-client-current.pem")
			}
			if kind == "foreign" {
				member.Facts.Contents[install.ConfigDir+"/inventory.json"] = []byte(`{"format": 1, "cluster": "other"}`)
			}
			state.Members = append(state.Members, member)
		}
		_, err := state.Discover(t.Context())
		check(t, err)
		if state.Close(); state.Leader.Name() != test.want {
			t.Errorf("of %s, master %s leads", test.masters, state.Leader.Name())
		}
	}
}

// terseNode gives the shortest facts there are.
type terseNode struct{ infradriver.Node }

func (terseNode) Run(_ context.Context, cmd infradriver.Command) error {
	_, err := io.WriteString(cmd.Stdout, "end\n")
	return err
}

// A restore installs a new host after its hooks, and then plans Bootstrap again. On the facts from
// between the two, that would save Slipway's own files over the host's originals.
func TestGatherDropsTheFactsFromAfterAHook(t *testing.T) {
	member := &Member{Machine: &infradriver.Machine{Node: terseNode{}}, Altered: true, Fresher: &facts.Facts{}}
	state := demo(member)
	check(t, state.Gather(t.Context(), NewTask(state, nil, &recorder{}, false), facts.Questions{}))
	if member.Facts == nil || member.Altered || member.Fresher != nil {
		t.Errorf("error %v, altered %t, fresher %+v", member.Err, member.Altered, member.Fresher)
	}
}

package observe

import (
	"context"
	"errors"
	"maps"
	"net"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// master has the given files, and an API server that does not answer.
func master(name string, contents map[string][]byte) *Machine {
	contents[install.ConfigDir+"/inventory.json"] = []byte(`{"format": 1, "cluster": "demo"}`)
	machine := NewMachine(&infradriver.Machine{
		Host: clusterfile.Host{Name: name, Roles: []clusterfile.Role{clusterfile.RoleMaster}},
		API:  &infradriver.APIAccess{Dial: func(context.Context) (net.Conn, error) { return nil, errors.New("down") }},
	}, snapshot.Listed)
	machine.Facts = &facts.Facts{Contents: contents}
	return machine
}

func demo(machines ...*Machine) *Observer {
	return &Observer{file: &clusterfile.Clusterfile{Metadata: clusterfile.Metadata{Name: "demo"}}, machines: machines}
}

// read takes the facts as they have been set up.
func read(t *testing.T, o *Observer) (*records.Record, error) {
	for _, machine := range o.machines {
		machine.SetFacts("demo", machine.Facts)
	}
	o.readMasters(t.Context())
	return o.whole.Record, o.whole.Err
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

func TestTheMasterWithACAHasTheRecord(t *testing.T) {
	halfWritten, whole := caFiles(t, "pki/ca.crt"), caFiles(t, "")
	halfWritten[install.RecordPath] = records.Record{UID: "uid", Generation: 3}.Encode()
	whole[install.RecordPath] = records.Record{UID: "uid", Generation: 2}.Encode()

	o := demo(master("a", halfWritten))
	defer o.Close()
	record, err := read(t, o)
	if err != nil || o.whole.Authority != nil || o.leader.Name != "a" || record.Generation != 3 {
		t.Fatalf("a half-written CA was taken up: %v", err)
	}

	o.machines = append(o.machines, master("b", whole))
	record, err = read(t, o)
	check(t, err)
	if o.leader.Name != "b" || string(o.whole.Authority.CACert()) != string(whole[snapshot.CACertPath]) || record.Generation != 2 {
		t.Errorf("leader %s, generation %d", o.leader.Name, record.Generation)
	}

	ahead := maps.Clone(whole)
	ahead[install.RecordPath] = records.Record{UID: "uid", Generation: 4}.Encode()
	o.machines = append(o.machines, master("c", ahead))
	if record, err = read(t, o); err != nil || record.Generation != 4 {
		t.Errorf("got %+v, %v; want the newest", record, err)
	}
}

func TestMastersThatCannotBeRead(t *testing.T) {
	noAccess := master("a", caFiles(t, ""))
	noAccess.opened.API = nil
	for want, member := range map[string]*Machine{
		"from a backup": master("a", caFiles(t, "pki/ca.key")),
		"newer Slipway": master("a", map[string][]byte{install.RecordPath: []byte(`{"format": 3}`)}),
		"the driver":    noAccess,
	} {
		if _, err := read(t, demo(member)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheFittestMasterLeads(t *testing.T) {
	ca := caFiles(t, "")
	for _, test := range []struct{ masters, want string }{
		{"bare bare", "0"}, {"bare founder", "1"}, {"joining founder", "1"}, {"bare joining", "1"},
		{"founder joined", "1"}, {"joining joined joined", "1"}, {"foreign founder", "1"},
	} {
		o := demo()
		for i, kind := range strings.Fields(test.masters) {
			member := master(strconv.Itoa(i), map[string][]byte{})
			member.Facts.Files = map[string]facts.File{}
			if kind != "bare" {
				maps.Copy(member.Facts.Contents, ca)
			}
			if kind == "joining" || kind == "joined" {
				member.Facts.Files[snapshot.JoiningMark] = facts.File{}
			}
			if kind == "joined" || kind == "foreign" {
				member.Facts.Files[install.KubeletConfig] = facts.File{}
				member.Facts.Contents[snapshot.KubeletConf] = []byte("kubelet-client-current.pem")
			}
			if kind == "foreign" {
				member.Facts.Contents[install.ConfigDir+"/inventory.json"] = []byte(`{"format": 1, "cluster": "other"}`)
			}
			o.machines = append(o.machines, member)
		}
		_, err := read(t, o)
		check(t, err)
		if o.Close(); o.leader.Name != test.want {
			t.Errorf("of %s, master %s leads", test.masters, o.leader.Name)
		}
	}
}

// joinedMaster has a CA and a record, and no API that answers.
func joinedMaster(name string, ca map[string][]byte, record []byte) *Machine {
	member := master(name, maps.Clone(ca))
	member.Facts.Contents[snapshot.KubeletConf], member.Facts.Contents[install.RecordPath] = []byte("kubelet-client-current.pem"), record
	member.Facts.Files = map[string]facts.File{install.KubeletConfig: {}}
	return member
}

func TestOneSoundCopyOfTheRecordAndTheCAIsEnough(t *testing.T) {
	ca, sound := caFiles(t, ""), records.Record{UID: "uid", Generation: 2}.Encode()
	o := demo(joinedMaster("cut", ca, sound[:40]))
	defer o.Close()
	record, err := read(t, o)
	check(t, err)
	if err := health.Data(o.Snapshot()); record != nil || err == nil || !strings.Contains(err.Error(), "no sound copy of the cluster's record") {
		t.Errorf("with the only copy cut short: %v", err)
	}

	o.machines = append([]*Machine{joinedMaster("keyless", caFiles(t, "pki/ca.key"), sound)}, append(o.machines, joinedMaster("whole", ca, sound))...)
	record, err = read(t, o)
	check(t, err)
	check(t, health.Data(o.Snapshot()))
	if record.Generation != 2 || o.leader.Name == "keyless" || o.machines[0].CAErr == nil || o.machines[1].RecordErr == nil {
		t.Errorf("got %+v, led by %s", record, o.leader.Name)
	}
}

func TestAMasterThatGoesDoesNotLead(t *testing.T) {
	o := demo(master("stays", map[string][]byte{}), joinedMaster("goes", caFiles(t, ""), records.Record{UID: "uid"}.Encode()))
	defer o.Close()
	o.machines[1].goes = true
	if _, err := read(t, o); err != nil || o.leader.Name != "stays" {
		t.Errorf("%s leads: %v", o.leader.Name, err)
	}
}

func TestOnlyMastersThatCanReturnAreWaitedFor(t *testing.T) {
	ca := caFiles(t, "")
	for masters, want := range map[string]bool{
		"restarted": true, "restarted restarted down": true, "restarted leaving": true,
		"restarted down": false, "restarted down down": false, "joining": false, "withdrawn": false,
	} {
		o, record := demo(), &records.Record{}
		for i, kind := range strings.Fields(masters) {
			member := master(strconv.Itoa(i), maps.Clone(ca))
			member.Facts.Files = map[string]facts.File{install.KubeletConfig: {}, staticpod.APIServer.Manifest(): {}}
			if kind == "withdrawn" {
				delete(member.Facts.Files, staticpod.APIServer.Manifest())
			}
			if kind == "restarted" || kind == "withdrawn" {
				member.Facts.Contents[snapshot.KubeletConf] = []byte("kubelet-client-current.pem")
			} else if kind != "joining" {
				member.Facts = nil
			}
			o.machines = append(o.machines, member)
			record.Nodes = append(record.Nodes, records.Node{Name: member.Name, Roles: member.Host.Roles, Leaving: kind == "leaving"})
		}
		o.whole.Record, o.scope.Await = record, ListedMasters
		if waits := len(o.awaited()) > 0; waits != want {
			t.Errorf("with masters that are %s, there is a wait: %t", masters, waits)
		}
	}
}

package plan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestTheRecordKeepsWhatTheClusterfileLacks(t *testing.T) {
	const spec = "ssh: {passwd: hunter2}, " + fake.TwoNodes
	w := fake.New(t)
	interrupted := w.Bare(spec, "")
	interrupted.Install(interrupted.Nodes[1])
	if interrupted.Request.NewUID = "new"; interrupted.MustPlan().Record.UID != "uid" {
		t.Error("the record has another UID than the nodes that are installed")
	}
	c := w.Running(spec, "")
	if again := c.MustPlan(); bytes.Contains(c.Record.Encode(), []byte("hunter2")) || again.Revised || !again.Settled || !bytes.Equal(again.Record.Encode(), c.Record.Encode()) {
		t.Errorf("the record holds a password or does not settle:\n%s", again.Record.Encode())
	}
	c.Edit("hosts: ["+fake.Master+", {roles: [node], container: {hostname: web}}]", "")
	second := c.MustPlan().Record
	kept, _ := second.Node("demo-node-1")
	added, _ := second.Node("web")
	if second.Generation != 2 || len(second.Nodes) != 3 || kept.PodCIDRs[0] != c.Record.Nodes[1].PodCIDRs[0] || added.PodCIDRs[0].String() != "100.64.2.0/24" {
		t.Errorf("got:\n%s", second.Encode())
	}
}

func TestPlanningLeavesTheSnapshotAsItIs(t *testing.T) {
	c := fake.New(t).Running(hosts("012", "34"), fake.Hook("all", "post-scaleup, post-clean-host, post-reset", ""))
	c.Edit(hosts("01", "35"), fake.Hook("all", "post-scaleup, post-clean-host, post-reset", ""))
	c.Register("back")
	c.Request.Prune = true
	observed := func() string {
		text, err := json.Marshal([]any{c.Nodes, c.Record, c.API, c.Wanted.File})
		fake.Must(t, err)
		return string(text)
	}
	before, first := observed(), c.MustPlan()
	_, err := plan.MakeReset(&clusterfile.Clusterfile{Metadata: c.Wanted.File.Metadata}, c.Snapshot, c.Request, plan.Resumption{})
	if err != nil || observed() != before || !bytes.Equal(c.MustPlan().Record.Encode(), first.Record.Encode()) {
		t.Errorf("the same snapshot gives another plan, or has changed: %v", err)
	}
}

func TestThePlanSumsUpEachNode(t *testing.T) {
	w := fake.New(t)
	c := w.Running("hosts: ["+fake.Master+", {roles: [node], container: {count: 3}}]", "")
	left := []plan.Step{
		{Node: "demo-master-1", What: "write a file"}, {Node: "demo-master-1", What: "look", Kind: plan.Wait}, {Node: "demo-master-1", What: "more", Kind: plan.Implied},
		{Node: "demo-node-1", What: "wait in a word"}, {Node: "demo-node-4", What: "install"},
	}
	if got := fmt.Sprint(c.MustPlan().Changes(left, nil)); got != "[{repair demo-master-1 [write a file]} {repair demo-node-1 [wait in a word]}]" {
		t.Errorf("with the same Clusterfile: %s", got)
	}
	c.Edit("hosts: ["+fake.Master+", {roles: [node], container: {count: 4}}]", "")
	c.Runs(c.Nodes[1], func(runs *revision.Revision) { runs.Containerd = "v1.0.0" })
	for i, power := range map[int]infradriver.State{3: infradriver.Stopped, 4: infradriver.Absent} {
		c.Nodes[i].SetFacts("demo", nil)
		c.Nodes[i].Power = power
	}
	made := c.MustPlan()
	made.Nodes[2].Err = infradriver.ErrUnreachable
	const learn = "learn the new nodes' addresses"
	if got, want := made.Changes(left, nil), []plan.Change{
		{Action: plan.ActionAdd, Node: "demo-node-4", Steps: []string{"create the container", "install"}},
		{Action: plan.ActionUpgrade, Node: "demo-node-1", Steps: []string{"wait in a word", learn}},
		{Action: plan.ActionRepair, Node: "demo-node-3", Steps: []string{"start the container", "restore what it lacks"}},
		{Action: plan.ActionUpdate, Node: "demo-master-1", Steps: []string{"write a file", learn}},
		{Action: plan.ActionSkip, Node: "demo-node-2", Steps: []string{"leave it as it is, since it cannot be reached"}},
	}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestThePlanNamesTheDataThatGoes(t *testing.T) {
	c := fake.New(t).Running(hosts("012", "3"), "")
	c.Edit(hosts("01", "3"), "")
	c.Request.Prune, c.Request.DeleteVolumes, c.Volumes.All = true, true, []storage.Volume{volumeOn("host2")}
	const want = "[{remove 192.0.2.4 [drain leave etcd clean the host delete the Node lose the data of the volume pv of the claim shop/db]}]"
	if got := fmt.Sprint(c.MustPlan().Changes(nil, nil)); got != want {
		t.Errorf("got %s", got)
	}
}

package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

const externalEtcd = `etcd: {external: {endpoints: ["https://192.0.2.9:2379"]}}`

func TestARestoreKeepsWhatTheDataDependsOn(t *testing.T) {
	w := fake.New(t)
	saved := &backupfile.Contents{Record: w.Running(fake.TwoNodes, "").Record}
	settings := func(body string) string { return fake.Kubeadm("ClusterConfiguration", body) }
	for name, test := range map[string]struct{ spec, documents, onNewHosts, onTheSame string }{
		"other nodes":      {"hosts: [{roles: [master], container: {count: 3}}]", "", "", ""},
		"another endpoint": {"api: {endpoint: 'api.demo.test:6443'}, " + fake.TwoNodes, "", "", ""},
		"another disk":     {fake.TwoNodes, settings("etcd: {local: {dataDir: /srv/etcd}}"), "", "etcd is local, in /var/lib/etcd on the nodes"},
		"an external etcd": {fake.TwoNodes, settings(externalEtcd), "cannot become external", "cannot become external"},
		"another domain":   {fake.TwoNodes, settings("networking: {dnsDomain: other.test}"), "dnsDomain is cluster.local in the backup", "dnsDomain"},
		"other Services":   {"network: {serviceSubnet: 10.200.0.0/22}, " + fake.TwoNodes, "", "network.serviceSubnet", ""},
	} {
		state := w.Bare(test.spec, test.documents)
		fake.WantError(t, name, plan.CheckBackup(state.Wanted, saved).Err(), test.onNewHosts)
		state.Request.Backup, state.Record = saved, saved.Record
		fake.WantError(t, name+", on the same nodes", state.Refusal(), test.onTheSame)
	}
}

func TestWhatARestoreDoesWithTheNodesThatItFinds(t *testing.T) {
	w := fake.New(t)
	for name, test := range map[string]struct {
		change           func(*fake.Cluster)
		intents, refusal string
	}{
		"a healthy cluster":              {change: func(*fake.Cluster) {}, intents: "restore host0, restore host1"},
		"its data is lost":               {change: func(c *fake.Cluster) { c.LoseData(c.Leader); c.StopAPI() }, intents: "restore host0, restore host1"},
		"an earlier restore was cut off": {change: func(c *fake.Cluster) { c.Record.Restoring = true }, intents: "restore host0, restore host1"},
		"it has another CA":              {change: func(c *fake.Cluster) { c.Nodes[1].Facts.Contents[snapshot.CACertPath] = []byte("other") }, intents: "restore host0, restore host1"},
		"only a worker is left":          {change: func(c *fake.Cluster) { c.Wipe(c.Leader); c.StopAPI(); c.Record, c.Authority = nil, nil }, intents: "add host0, restore host1"},
		"that worker, with another runtime": {change: func(c *fake.Cluster) {
			c.Wipe(c.Leader)
			c.Record, c.Request.Backup.Record.DataRoot = nil, "/data"
		}, refusal: "dataRoot is /data on the nodes"},
		"bare hosts, with another runtime": {change: func(c *fake.Cluster) {
			c.Wipe(c.Nodes[0])
			c.Wipe(c.Nodes[1])
			c.Record, c.Request.Backup.Record.DataRoot = nil, "/data"
		}, intents: "add host0, add host1"},
		"swapped roles":           {change: func(c *fake.Cluster) { c.Edit(hosts("1", "0"), "") }, refusal: "cannot gain or lose the master role"},
		"another cluster's host":  {change: func(c *fake.Cluster) { c.Own(c.Nodes[1], "other") }, refusal: "belongs to cluster other"},
		"a node is out of reach":  {change: func(c *fake.Cluster) { c.Cut(c.Nodes[1]) }, refusal: "a restore needs every node"},
		"a live node is left out": {change: func(c *fake.Cluster) { c.Edit(hosts("0", ""), "") }, refusal: "not in the Clusterfile: add it"},
		"a dead node is left out": {change: func(c *fake.Cluster) { c.Edit(hosts("0", ""), ""); c.Cut(c.Nodes[1]) }, intents: "restore host0, ignore host1"},
		"an external etcd with other data": {change: func(c *fake.Cluster) {
			c.Request.Backup.ExternalEtcd, c.Leader.Served = true, snapshot.Served{Read: true, Record: &records.Record{UID: "other"}}
		}, refusal: "does not hold the backup's cluster"},
	} {
		c := w.Running(fake.TwoHosts, "")
		c.Request.Backup = &backupfile.Contents{Record: new(*c.Record)}
		test.change(c)
		made, err := c.Plan()
		if fake.WantError(t, name, err, test.refusal); err == nil && intents(made) != test.intents {
			t.Errorf("%s: got %q, want %q", name, intents(made), test.intents)
		}
	}
}

func TestARestoredRecordFollowsTheBackups(t *testing.T) {
	w := fake.New(t)
	saved := w.Running("hosts: [{roles: [master], container: {}, names: [gone]}, {roles: [node], container: {}, names: [stays]}]", "").Record
	saved.UID, saved.ExtraSANs, saved.Rollout = "saved", []string{"api.demo.test"}, &records.Rollout{From: "v1.33.4", Backup: "earlier.tar.gz"}
	c := w.Bare("hosts: [{roles: [master], container: {count: 2}, names: [stays, added]}]", fake.Hook("a", "post-install", "")+fake.Hook("b", "post-init-host", "stays"))
	c.Request.Backup, c.Nodes[1].Record = &backupfile.Contents{Record: saved}, &records.Record{Generation: 41}
	got := c.MustPlan().Record

	stays, _ := got.Node("stays")
	added, _ := got.Node("added")
	for what, holds := range map[string]bool{
		"it is the same cluster":              got.UID == saved.UID && slices.Equal(got.ExtraSANs, saved.ExtraSANs),
		"it is the newest, and marked":        got.Generation == 42 && got.Restoring,
		"a name keeps its pod range":          slices.Equal(stays.PodCIDRs, saved.Nodes[1].PodCIDRs) && !slices.Equal(added.PodCIDRs, stays.PodCIDRs),
		"only hosts' hooks are pending":       len(got.Pending) == 1 && got.Pending[0].Hook == "b",
		"the node that is gone cannot return": slices.Equal(got.Refused(), []string{"gone"}),
		"the upgrade is finished off":         got.Rollout != nil && *got.Rollout == records.Rollout{},
	} {
		if !holds {
			t.Errorf("not so that %s:\n%s", what, got.Encode())
		}
	}
}

func TestWhatARestoreUndidIsOutOfDate(t *testing.T) {
	w := fake.New(t)
	c := w.Running("env: [MODE=new], "+fake.TwoNodes, "")
	later := c.Wanted.File
	c.Edit(fake.TwoNodes, "")
	c.Request.Backup = &backupfile.Contents{Record: w.Running(fake.TwoNodes, "").Record}
	edit, err := history.Compare("uid", c.Wanted.File, later)
	fake.Must(t, err)
	if undone := c.MustPlan().Record.History.Undone(edit, history.Seen{}); len(undone) != 1 || !strings.Contains(undone[0], "MODE") {
		t.Errorf("the file from before the restore would undo %q", undone)
	}
}

func TestABaseThatCarriesAnApplicationDoesNotRunAgain(t *testing.T) {
	c := fake.New(t).Bare(fake.TwoNodes, "")
	c.Wanted.Images = []desired.Image{{Summary: c.Wanted.BaseImage}}
	c.Wanted.Images[0].Type = image.TypeApplication
	first := c.MustPlan()
	if len(first.Due) != 1 {
		t.Fatalf("the base is no application: %+v", first.Images)
	}
	saved := first.Record
	payload, inputs := first.Application(first.Images[0], c.Leader, saved)
	saved.UID = "saved"
	saved.Images[0].Ran, saved.Images[0].RanVariant = app.Fingerprint(saved.UID, payload.Digest, inputs), payload.Digest
	c.Request.Backup = &backupfile.Contents{Record: saved}
	if made := c.MustPlan(); len(made.Due) > 0 {
		t.Error("it would run over the restored data")
	}
}

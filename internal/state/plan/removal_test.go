package plan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// hosts lists SSH hosts by the numbers in their names.
func hosts(masters, workers string) string {
	group := func(role, numbers string) string {
		var addresses []string
		for _, digit := range numbers {
			addresses = append(addresses, fmt.Sprint("192.0.2.", 2+digit-'0'))
		}
		return "{roles: [" + role + "], ips: [" + strings.Join(addresses, ", ") + "]}"
	}
	if workers == "" {
		return "hosts: [" + group("master", masters) + "]"
	}
	return "hosts: [" + group("master", masters) + ", " + group("node", workers) + "]"
}

// intents names each node that is not simply kept.
func intents(made *plan.Plan) string {
	var all []string
	for _, node := range made.Nodes {
		if node.RemoveLater {
			all = append(all, "later "+node.Name)
		} else if node.Intent != plan.Keep {
			all = append(all, string(node.Intent)+" "+node.Name)
		}
	}
	return strings.Join(all, ", ")
}

func volumeOn(nodes ...string) storage.Volume {
	return storage.Volume{Name: "pv", Claim: "shop/db", Nodes: nodes, Path: install.VolumesDir + "/db", Bound: true}
}

func TestWhatBecomesOfEachNode(t *testing.T) {
	prune := func(c *fake.Cluster, masters, workers string) {
		c.Edit(hosts(masters, workers), "")
		c.Request.Prune = true
	}
	withVolume := func(c *fake.Cluster, volume storage.Volume) {
		prune(c, "012", "3")
		c.Volumes.All = []storage.Volume{volume}
	}
	halfRemoved := func(c *fake.Cluster) { c.Record.Nodes[4].Leaving = true }
	w := fake.New(t)
	// The cluster has the masters host0 to host2, and the workers host3 and host4.
	for name, test := range map[string]struct {
		change           func(*fake.Cluster)
		intents, refusal string
	}{
		"nothing":        {change: func(*fake.Cluster) {}},
		"new hosts":      {change: func(c *fake.Cluster) { c.Edit(hosts("0125", "346"), "") }, intents: "add host5, add host6"},
		"a wiped worker": {change: func(c *fake.Cluster) { c.Wipe(c.Node("host4")) }},

		"left out of the file":     {change: func(c *fake.Cluster) { c.Edit(hosts("01", "3"), "") }},
		"left out, and down":       {change: func(c *fake.Cluster) { c.Edit(hosts("012", "3"), ""); c.Cut(c.Node("host4")) }, intents: "ignore host4"},
		"pruned":                   {change: func(c *fake.Cluster) { prune(c, "01", "3") }, intents: "remove host2, remove host4"},
		"only the one named":       {change: func(c *fake.Cluster) { c.Edit(hosts("01", "3"), ""); c.Request.Remove = []string{"host4"} }, intents: "remove host4"},
		"half removed":             {change: func(c *fake.Cluster) { c.Edit(hosts("012", "3"), ""); halfRemoved(c) }, intents: "remove host4"},
		"half removed, and listed": {change: halfRemoved, refusal: "half removed"},
		"every master is replaced": {change: func(c *fake.Cluster) { prune(c, "5", "34") }, intents: "add host5, later host0, later host1, later host2"},
		"the leader would go":      {change: func(c *fake.Cluster) { prune(c, "12", "34") }, intents: "later host0"},
		"another leads":            {change: func(c *fake.Cluster) { prune(c, "12", "34"); c.Leader = c.Nodes[0] }, intents: "remove host0"},
		"more than was agreed": {change: func(c *fake.Cluster) {
			c.Edit(hosts("012", ""), "")
			c.Request.Remove = []string{"host4"}
			c.Request.Agreed, c.Request.Prune = c.MustPlan(), true
		}, intents: "later host3, remove host4"},
		"without the API":             {change: func(c *fake.Cluster) { prune(c, "012", "3"); c.StopAPI() }, refusal: "only while the API answers"},
		"after another run's change":  {change: func(c *fake.Cluster) { c.Request.Basis = &records.Record{Clusterfile: "earlier"} }, refusal: "another run has changed"},
		"another host at its address": {change: func(c *fake.Cluster) { c.Nodes[4].Name = "other" }, refusal: "where another answers now"},

		"out of reach, and still running": {change: func(c *fake.Cluster) { prune(c, "012", "3"); c.Cut(c.Node("host4")) }, refusal: "the node still runs"},
		"the same, by force":              {change: func(c *fake.Cluster) { prune(c, "012", "3"); c.Cut(c.Node("host4")); c.Request.Force = true }, intents: "remove host4"},
		"dead":                            {change: func(c *fake.Cluster) { prune(c, "012", "3"); c.Kill(c.Node("host4")) }, intents: "remove host4"},
		"dead, with a hook pending": {change: func(c *fake.Cluster) {
			prune(c, "012", "3")
			c.Kill(c.Node("host4"))
			c.Record.Pending = []records.PendingHook{{Action: clusterfile.PostCleanHost, Hook: "hand-back", Node: "host4"}}
		}, refusal: "cannot run its hook hand-back"},
		"out of reach, and not needed": {change: func(c *fake.Cluster) { c.Cut(c.Node("host3")); c.Request.Needs = func(string) bool { return false } }, intents: "skip host3"},
		"the last worker that runs": {change: func(c *fake.Cluster) {
			prune(c, "012", "3")
			c.Cut(c.Node("host3"))
			c.Request.Needs = func(string) bool { return false }
		}, refusal: "no worker that runs could take"},

		"a dead master":                    {change: func(c *fake.Cluster) { prune(c, "01", "34"); c.Kill(c.Node("host2")) }, intents: "remove host2"},
		"a live master, beside a dead one": {change: func(c *fake.Cluster) { prune(c, "01", "34"); c.Kill(c.Node("host1")) }, refusal: "etcd needs a majority"},
		"a master, with etcd unobserved":   {change: func(c *fake.Cluster) { prune(c, "01", "34"); c.Etcd = snapshot.Etcd{} }, refusal: "etcd's members are not known"},
		"a master, with etcd silent": {change: func(c *fake.Cluster) {
			prune(c, "01", "34")
			c.Etcd.Members, c.Etcd.Err = nil, errors.New("etcd answers on no master")
		}, refusal: "answers on no master"},
		"a master that was never opened": {change: func(c *fake.Cluster) { c.Edit(hosts("01", "34"), ""); c.Nodes = c.Nodes[:4] }, refusal: "host2: this master is in the cluster"},

		"a wiped master":           {change: func(c *fake.Cluster) { c.Wipe(c.Node("host2")) }, intents: "replace host2"},
		"its namesake still runs":  {change: func(c *fake.Cluster) { c.Wipe(c.Node("host2")); c.Node("host2").Silent = false }, refusal: "still runs elsewhere"},
		"a master without /var":    {change: func(c *fake.Cluster) { delete(c.Node("host2").Facts.Files, install.KubeletConfig) }, refusal: "but not its place in the cluster"},
		"the leader without /var":  {change: func(c *fake.Cluster) { delete(c.Leader.Facts.Files, install.KubeletConfig) }, refusal: "has lost the cluster's data"},
		"one has lost etcd's data": {change: func(c *fake.Cluster) { c.LoseData(c.Node("host1")) }, intents: "rejoin host1"},
		"two have":                 {change: func(c *fake.Cluster) { c.LoseData(c.Node("host1")); c.LoseData(c.Node("host2")); c.StopAPI() }, refusal: "restore --from host0"},
		"one has, and one is dead": {change: func(c *fake.Cluster) { c.LoseData(c.Node("host1")); c.Kill(c.Node("host2")) }, refusal: "etcd needs a majority"},
		"all have": {change: func(c *fake.Cluster) {
			for _, master := range c.Nodes[:3] {
				c.LoseData(master)
			}
		}, refusal: "slipway restore"},
		"the members disagree":    {change: func(c *fake.Cluster) { c.Etcd.Problems.Addf("", "different data") }, refusal: "different data"},
		"one member is ill":       {change: func(c *fake.Cluster) { c.Etcd.Problems.Addf("192.0.2.3", "does not read") }},
		"a restore has not ended": {change: func(c *fake.Cluster) { c.Record.Restoring = true }, refusal: "run `slipway restore` again"},

		"the only copy of a volume": {change: func(c *fake.Cluster) { withVolume(c, volumeOn("host4")) }, refusal: "only copy of the volume pv of the claim shop/db"},
		"the same by force":         {change: func(c *fake.Cluster) { withVolume(c, volumeOn("host4")); c.Request.Force = true }, refusal: "--delete-volumes"},
		"the same on a dead node":   {change: func(c *fake.Cluster) { withVolume(c, volumeOn("host4")); c.Kill(c.Node("host4")) }, refusal: "--delete-volumes"},
		"the same in a later pass":  {change: func(c *fake.Cluster) { withVolume(c, volumeOn("host0")); prune(c, "5", "34") }, refusal: "--delete-volumes"},
		"its loss is asked for":     {change: func(c *fake.Cluster) { withVolume(c, volumeOn("host4")); c.Request.DeleteVolumes = true }, intents: "remove host4"},
		"its loss was agreed earlier": {change: func(c *fake.Cluster) {
			withVolume(c, volumeOn("host4"))
			c.Record.Nodes[4].Volumes = []string{volumeOn().ID()}
		}, intents: "remove host4"},
		"another node's volume": {change: func(c *fake.Cluster) { withVolume(c, volumeOn("host3")) }, intents: "remove host4"},
		"a copy stays":          {change: func(c *fake.Cluster) { withVolume(c, volumeOn("host3", "host4")) }, intents: "remove host4"},
		"released, and retained": {change: func(c *fake.Cluster) {
			withVolume(c, storage.Volume{Name: "pv", Claim: "shop/db", Nodes: []string{"host4"}, Retain: true})
		}, refusal: "of the former claim"},
		"a folder that no volume names": {change: func(c *fake.Cluster) {
			prune(c, "012", "3")
			c.Node("host4").Disk.Unnamed = []storage.Volume{{Nodes: []string{"host4"}, Path: "/old"}}
		}, refusal: "the folder /old"},
		"the volumes are unobserved": {change: func(c *fake.Cluster) { prune(c, "012", "3"); c.Volumes.Listed = false }, refusal: "volumes are not known"},
		"the disk cannot be read":    {change: func(c *fake.Cluster) { prune(c, "012", "3"); c.Node("host4").DiskErr = errors.New("I/O error") }, refusal: "I/O error"},

		"an unrecorded Node": {change: func(c *fake.Cluster) { c.Register("back") }},
		"the same, pruned":   {change: func(c *fake.Cluster) { c.Register("back"); c.Request.Prune = true }, intents: "forget back"},
		"the same, with a volume": {change: func(c *fake.Cluster) {
			c.Register("back")
			c.Request.Prune, c.Volumes.All = true, []storage.Volume{volumeOn("back")}
		}, refusal: "--delete-volumes"},
		"one that came after the question": {change: func(c *fake.Cluster) {
			c.Request.Prune = true
			c.Request.Agreed = c.MustPlan()
			c.Register("back")
		}, intents: "later back"},
	} {
		t.Run(name, func(t *testing.T) {
			c := w.Running(hosts("012", "34"), "")
			test.change(c)
			made, err := c.Plan()
			if fake.WantError(t, "the refusal", err, test.refusal); err == nil && intents(made) != test.intents {
				t.Errorf("got %q, want %q", intents(made), test.intents)
			}
		})
	}
}

func TestOnlyARemovalAsksForTheSlowObservations(t *testing.T) {
	c := fake.New(t).Running(hosts("012", "34"), "")
	inquiry := plan.Inquire(c.Wanted, c.Snapshot, c.Request)
	if inquiry.EtcdMembers || inquiry.Disks != nil || slices.ContainsFunc(c.Nodes, inquiry.Heartbeats) {
		t.Errorf("a run that removes nothing asks for %+v", inquiry)
	}
	c.Edit(hosts("01", "3"), "")
	c.Request.Prune = true
	c.Cut(c.Node("host4"))
	inquiry = plan.Inquire(c.Wanted, c.Snapshot, c.Request)
	for _, node := range c.Nodes {
		if !inquiry.EtcdMembers || inquiry.Disks(node, nil) != (node.Name == "host2") || inquiry.Heartbeats(node) != (node.Name == "host4") {
			t.Errorf("of %s: members %t, disk %t, heartbeat %t", node.Name, inquiry.EtcdMembers, inquiry.Disks(node, nil), inquiry.Heartbeats(node))
		}
	}
}

func TestWhichUnlistedNodesAreOpened(t *testing.T) {
	c := fake.New(t).Running(hosts("012", "34"), "")
	c.Edit(hosts("01", ""), "")
	c.Nodes, c.Request.Remove = c.Nodes[:2], []string{"host2"}
	c.Unregister("host4") // it never got that far
	unlisted, err := plan.Unlisted(c.Wanted, c.Snapshot, c.Request)
	var got []string
	for _, each := range unlisted {
		got = append(got, fmt.Sprint(each.Host.Address, " ", each.Goes))
	}
	if want := []string{"192.0.2.4 true", "192.0.2.5 false"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWhatAResetLeavesOnAHost(t *testing.T) {
	w := fake.New(t)
	for name, test := range map[string]struct {
		retain, apiDown, asked bool
		earlier                []string
		spared                 bool
	}{
		"a volume that goes with its claim":    {},
		"Retain":                               {retain: true, spared: true},
		"Retain, with --delete-volumes":        {retain: true, asked: true},
		"the API is down":                      {apiDown: true, spared: true},
		"an earlier attempt had the API's say": {apiDown: true, earlier: []string{"host1:" + volumeOn().Path}},
		"it has become Retain since":           {retain: true, earlier: []string{"host1:" + volumeOn().Path}, spared: true},
	} {
		c, volume := w.Running(fake.TwoHosts, ""), volumeOn("host1")
		volume.Retain, c.Nodes[1].Inventory.Trees = test.retain, []string{install.VolumesDir}
		if c.Volumes.All = []storage.Volume{volume}; test.apiDown {
			c.StopAPI()
			c.Nodes[1].Disk.Unnamed = []storage.Volume{{Nodes: volume.Nodes, Path: volume.Path}}
		}
		made, err := plan.MakeReset(c.Wanted.File, c.Snapshot, c.Request, plan.Resumption{Deletable: test.earlier})
		fake.Must(t, err)
		if found := made.VolumesOn("host1"); len(found) != 1 || made.Spares(c.Nodes[1], found[0], test.asked) != test.spared {
			t.Errorf("%s: %v, want spared: %t", name, found, test.spared)
		}
	}
}

func TestAResetLeavesOtherClustersHostsAlone(t *testing.T) {
	c := fake.New(t).Running(hosts("0", "123"), "")
	c.Own(c.Nodes[1], "other")
	c.Nodes[2].Reused = true
	c.Cut(c.Nodes[3])
	if made, err := plan.MakeReset(c.Wanted.File, c.Snapshot, c.Request, plan.Resumption{}); err != nil || intents(made) != "reset host0, reset host3" {
		t.Errorf("got %q, %v", intents(made), err)
	}
}

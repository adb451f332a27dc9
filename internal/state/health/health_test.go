package health_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const fiveHosts = "hosts: [{roles: [master], ips: [192.0.2.2-192.0.2.4]}, {roles: [node], ips: [192.0.2.5, 192.0.2.6]}]"

func TestEachFaultIsAProblem(t *testing.T) {
	volume := storage.Volume{Name: "pv", Claim: "shop/db", Nodes: []string{"host3"}, Path: "/data", Bound: true}
	failure := errors.New("no")
	w := fake.New(t)
	// The masters are host0 to host2. A problem is wanted by its start, as "kind node: message".
	for name, test := range map[string]struct {
		change func(*fake.Cluster)
		want   []string
	}{
		"none":           {func(*fake.Cluster) {}, nil},
		"a sound volume": {func(c *fake.Cluster) { c.Volumes.All = []storage.Volume{volume} }, nil},
		"one cordon":     {func(c *fake.Cluster) { c.API.Nodes[3].Spec.Unschedulable = true }, nil},

		"a master has lost its data": {func(c *fake.Cluster) { c.LoseData(c.Nodes[1]) }, []string{"etcd host1: etcd's data is gone; `slipway apply` joins"}},
		"all have": {func(c *fake.Cluster) {
			for _, master := range c.Nodes[:3] {
				c.LoseData(master)
			}
		}, []string{"etcd : the cluster's data is lost", "etcd host0", "etcd host1", "etcd host2"}},
		"a member cannot read":        {func(c *fake.Cluster) { c.Etcd.Problems.Addf("192.0.2.3", "etcd does not read") }, []string{"etcd host1: etcd does not read"}},
		"a kubelet's own certificate": {func(c *fake.Cluster) { delete(c.Nodes[3].Facts.Contents, pki.KubeletCertPath) }, []string{"certificate host3: the API server does not trust"}},
		"a lost key for Secrets":      {func(c *fake.Cluster) { delete(c.Nodes[1].Facts.Contents, pki.Dir+"/"+pki.EncryptionConfig) }, []string{"drift host1: the key for Secrets"}},
		"a ready application":         {func(c *fake.Cluster) { c.AddApplication("shop:1") }, nil},
		"one that has lost an object": {func(c *fake.Cluster) { c.AddApplication("shop:1"); c.Applications.All[0].Live = nil }, []string{"application : shop:1: ConfigMap shop/prices is gone"}},
		"one that cannot be read":     {func(c *fake.Cluster) { c.AddApplication("shop:1"); c.Applications.All[0].Err = failure }, []string{"application : shop:1: it cannot be examined"}},
		"a restore has not ended":     {func(c *fake.Cluster) { c.Record.Restoring = true }, []string{"api : a restore"}},
		"the masters cannot be read":  {func(c *fake.Cluster) { c.Err = failure }, []string{"api : no"}},
		"damaged copies":              {func(c *fake.Cluster) { c.Nodes[1].RecordErr, c.Nodes[2].CAErr, c.SecretErr = failure, failure, failure }, []string{"drift host1: no", "drift host2: no", "drift : no"}},
		"etcd is not the masters": {func(c *fake.Cluster) {
			c.Etcd.Members = []etcd.Member{{ID: 11, Name: "host0", Err: failure}, {ID: 12, Name: "host1", Learner: true}, {ID: 13, Name: "other"}}
		}, []string{"etcd host0: etcd member b is unhealthy: no", "etcd host1: etcd member c is a learner", "etcd other: etcd member d belongs to no master", "etcd host2: the master is not a member"}},
		"etcd does not answer": {func(c *fake.Cluster) { c.Etcd.Members, c.Etcd.Err = nil, failure }, []string{"etcd : etcd does not answer"}},

		"a policy has no effect": {func(c *fake.Cluster) { c.IgnoredPolicies = []string{"shop/db"} }, []string{"network : nothing enforces the cluster's NetworkPolicy objects (1, such as shop/db)"}},
		"an enforcer is down": {func(c *fake.Cluster) {
			c.Record.NetworkPolicy = clusterfile.PolicyEnforce
			for _, node := range c.Nodes[:4] {
				node.Facts.EnforcesPolicy = true
			}
		}, []string{"network host4: the enforcer of NetworkPolicy is down"}},

		"the API is down":        {func(c *fake.Cluster) { c.StopAPI() }, []string{"api : the Kubernetes API does not answer"}},
		"one API server is":      {func(c *fake.Cluster) { c.Nodes[1].Examination.APIErr = failure }, []string{"api host1: the API server is not ready"}},
		"a scheduler is":         {func(c *fake.Cluster) { c.Nodes[1].Examination.ControllersErr = failure }, []string{"api host1: no"}},
		"a node is out of reach": {func(c *fake.Cluster) { c.Cut(c.Nodes[3]) }, []string{"node host3: the node is Unreachable"}},
		"one is not Ready":       {func(c *fake.Cluster) { c.API.Nodes[3].Status.Conditions = nil }, []string{"node host3: the node is not Ready"}},
		"one has not joined":     {func(c *fake.Cluster) { c.Unregister("host3") }, []string{"drift host3: the node has not joined"}},
		"one is wiped":           {func(c *fake.Cluster) { c.Wipe(c.Nodes[3]) }, []string{"drift host3: the node is gone"}},
		"one has no machine":     {func(c *fake.Cluster) { c.Nodes = c.Nodes[:4] }, []string{"drift host4: the node is gone"}},
		"a removed one is back":  {func(c *fake.Cluster) { c.Register("back") }, []string{"node back: this Node is not in the cluster's record"}},
		"a full disk": {func(c *fake.Cluster) {
			status := &c.API.Nodes[3].Status
			status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue})
		}, []string{"node host3: the node has the condition DiskPressure"}},
		"all are cordoned": {func(c *fake.Cluster) {
			for i := range c.API.Nodes {
				c.API.Nodes[i].Spec.Unschedulable = true
			}
		}, []string{"node : every node is cordoned"}},
		"a static pod is gone":  {func(c *fake.Cluster) { delete(c.Leader.Facts.Files, staticpod.Scheduler.Manifest()) }, []string{"drift host0: the static pod"}},
		"a damaged certificate": {func(c *fake.Cluster) { c.Leader.Facts.Contents[pki.Dir+"/pki/apiserver.crt"] = []byte("x") }, []string{"certificate host0: expired or damaged"}},
		"unfinished work": {func(c *fake.Cluster) {
			c.Record.Images = []records.Image{{Name: "base:1"}, {Name: "patch:1"}, {Name: "done:1", Ran: "yes"}, {Name: "shop:1"}}
			c.Record.Pending = []records.PendingHook{{Action: clusterfile.PostInitHost, Hook: "tune", Node: "host3"}}
			c.Record.Rollout, c.Record.Nodes[4].Leaving = &records.Rollout{From: "v1.33.4"}, true
			c.Leader.Facts.Files[app.PatchMark("patch:1")] = facts.File{}
		}, []string{
			"drift : the upgrade from v1.33.4 to v1.34.3 has not ended", "drift host4: the node is half removed",
			"drift host3: the post-init-host hook tune has not run; `slipway apply`", "drift : the image shop:1 has not run",
		}},

		"a volume's data is missing": {func(c *fake.Cluster) { c.Nodes[3].Disk.Missing = []storage.Volume{volume} }, []string{"volume host3: the data of the volume pv"}},
		"its node is gone": {func(c *fake.Cluster) {
			c.Volumes.All = []storage.Volume{{Name: "pv", Nodes: []string{"gone"}, Bound: true}}
		}, []string{"volume : the data of the volume pv was on gone"}},
		"a disk cannot be read": {func(c *fake.Cluster) { c.Nodes[3].DiskErr = failure }, []string{"volume : the volumes cannot be checked"}},

		// What was not looked at is not healthy.
		"the volumes are unobserved": {func(c *fake.Cluster) { c.Volumes.Listed = false }, []string{"volume : the volumes cannot be checked"}},
		"etcd is unobserved":         {func(c *fake.Cluster) { c.Etcd = snapshot.Etcd{} }, []string{"etcd : etcd's members were not asked"}},
		"a node is unexamined":       {func(c *fake.Cluster) { c.Nodes[3].Examination = nil }, []string{"node host3: the node was not examined"}},
	} {
		c := w.Running(fiveHosts, "")
		test.change(c)
		var got []string
		for _, each := range health.Check(c.Snapshot, time.Now()).Problems {
			got = append(got, fmt.Sprintf("%s %s: %s", each.Kind, each.Node, each.Message))
		}
		if !slices.EqualFunc(got, test.want, strings.HasPrefix) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhatALossOfDataLeavesToDo(t *testing.T) {
	w := fake.New(t)
	for masters, want := range map[string]struct{ change, backup string }{
		"serving":              {},
		"down":                 {},
		"lost":                 {"data is lost (m0: etcd's data is gone): bring it back from a backup with `slipway restore`", "data is lost"},
		"lost lost lost":       {"data is lost (m0, m1, m2: etcd's data is gone)", "data is lost"},
		"lost serving serving": {},
		"lost down down":       {},
		"lost away away":       {"bring back m1 and m2, or else", "bring back m1 and m2"},
		"lost down":            {"`slipway restore --from m1`", ""},
		"down lost lost":       {"lost on 2 of 3 masters", ""},
		"lost serving":         {},
		"unlinked":             {"lasts only while that etcd runs", ""},
	} {
		kinds := strings.Fields(masters)
		c := w.Running(fmt.Sprintf("hosts: [{roles: [master], container: {count: %d}, names: [%s]}]", len(kinds), strings.Join([]string{"m0", "m1", "m2"}[:len(kinds)], ", ")), "")
		for i, master := range c.Nodes {
			switch kinds[i] {
			case "down":
				master.Votes = false
			case "lost":
				c.LoseData(master)
			case "unlinked":
				master.Loss = "its files are gone"
			case "away":
				c.Cut(master)
			}
		}
		c.Leader = slices.MaxFunc(c.Nodes, func(a, b *snapshot.Node) int { return a.Standing() - b.Standing() })
		fake.WantError(t, masters, health.Data(c.Snapshot), want.change)
		fake.WantError(t, masters+", for a backup", health.Backup(c.Snapshot), want.backup)
	}
}

func TestStatusOfARunningMachine(t *testing.T) {
	w := fake.New(t)
	for want, change := range map[health.Status]func(*fake.Cluster){
		health.Ready:     func(*fake.Cluster) {},
		health.Unknown:   (*fake.Cluster).StopAPI,
		health.NotJoined: func(c *fake.Cluster) { c.API.Nodes[0].Status = corev1.NodeStatus{} },
		health.NotReady:  func(c *fake.Cluster) { c.API.Nodes[0].Status.Conditions = nil },
	} {
		c := w.Running(fake.TwoNodes, "")
		if change(c); health.Nodes(c.Snapshot)[0].Status != want {
			t.Errorf("got %s, want %s", health.Nodes(c.Snapshot)[0].Status, want)
		}
	}
}

package phases

import (
	"bytes"
	"errors"
	"net/netip"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func own(member *run.Member, name string) {
	member.Facts.Contents[install.ConfigDir+"/inventory.json"] = []byte(`{"format": 1, "cluster": "` + name + `", "uid": "earlier",
		"trees": ["/etc/kubernetes/manifests", "/var/lib/containerd", "/var/lib/etcd", "/var/lib/kubelet"]}`)
}

func TestJudgeMember(t *testing.T) {
	authority, err := pki.NewAuthority(pki.Options{})
	must(t, err)
	joined := func(member *run.Member, ca []byte) {
		own(member, "demo")
		member.Facts.Contents[run.CACertPath] = ca
	}
	moveTo := func(member *run.Member, text string) {
		prefix := netip.MustParsePrefix(text)
		member.Address, member.Facts.Addresses = prefix.Addr(), []facts.Address{{Prefix: prefix}}
	}
	w := newWorkshop(t)
	for name, test := range map[string]struct {
		change func(*run.Cluster, *run.Member)
		want   string
	}{
		"fit":             {func(*run.Cluster, *run.Member) {}, ""},
		"not made yet":    {func(_ *run.Cluster, m *run.Member) { m.Facts = nil }, ""},
		"from a template": {func(_ *run.Cluster, m *run.Member) { own(m, ""); m.Facts.Files[containerdSocket] = facts.File{} }, ""},
		"two faults at once": {func(_ *run.Cluster, m *run.Member) { m.Facts.Systemd, m.Facts.Programs["ss"] = false, false },
			"use a system that does\nthe node lacks ss"},
		"another architecture": {func(_ *run.Cluster, m *run.Member) { m.Facts.Arch = "arm64" }, "make the base for arm64 too"},
		"a low limit":          {func(_ *run.Cluster, m *run.Member) { m.Facts.Limit.MemoryBytes = 128 << 20 }, "128 MiB of memory"},
		"someone's cluster":    {func(_ *run.Cluster, m *run.Member) { m.Facts.Files[kubeletConf] = facts.File{} }, "cluster that Slipway did not install"},
		"someone's runtime":    {func(_ *run.Cluster, m *run.Member) { m.Facts.Files[containerdSocket] = facts.File{} }, "containerd that Slipway did not install"},
		"Docker":               {func(_ *run.Cluster, m *run.Member) { m.Facts.Programs["dockerd"] = true }, "dockerd that Slipway did not install"},
		"leftover data": {func(_ *run.Cluster, m *run.Member) {
			m.Facts.Entries = []string{"/var/lib/etcd", "/var/lib/etcd/member"}
		}, "is in /var/lib/etcd: move"},
		"an empty disk": {func(_ *run.Cluster, m *run.Member) {
			m.Facts.Entries = []string{"/var/lib/etcd", "/var/lib/etcd/lost+found"}
		}, ""},
		"another cluster": {func(_ *run.Cluster, m *run.Member) { own(m, "other") }, "belongs to cluster other"},
		"our CA":          {func(c *run.Cluster, m *run.Member) { c.Authority = authority; joined(m, authority.CACert()) }, ""},
		"another CA":      {func(c *run.Cluster, m *run.Member) { c.Authority = authority; joined(m, []byte("other")) }, "another CA"},
		"a lost CA":       {func(_ *run.Cluster, m *run.Member) { joined(m, authority.CACert()) }, "no master has the cluster's CA"},
		"a stopped master": {func(c *run.Cluster, m *run.Member) {
			c.Leader.State = infradriver.Stopped
			joined(m, authority.CACert())
		}, ""},
		"a foreign address": {func(_ *run.Cluster, m *run.Member) { m.Host.NodeIPs = []netip.Addr{m.Address.Next()} }, "no interface"},
		"in the pod subnet": {func(_ *run.Cluster, m *run.Member) { moveTo(m, "100.65.0.2/24") }, "overlaps the cluster's subnet"},
		"around the VIP":    {func(_ *run.Cluster, m *run.Member) { moveTo(m, "10.103.0.2/16") }, "api.vip"},
	} {
		state := w.cluster(twoNodes, "")
		test.change(state, state.Members[1])
		wantError(t, name, judgeMember(state, state.Members[1], nil, w.base), test.want)
	}
}

func TestOnlyAnUnreachableWorkerThatJoinedEarlierIsPassedOver(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoNodes, "")
	previous, err := nextRecord(state, nil, w.base)
	must(t, err)
	master, worker := state.Members[0], state.Members[1]
	master.Err, worker.Err = infradriver.ErrUnreachable, infradriver.ErrUnreachable
	wantError(t, "a known worker", judgeMember(state, worker, previous, w.base), "")
	wantError(t, "a new worker", judgeMember(state, worker, nil, w.base), "unreachable")
	wantError(t, "the master", judgeMember(state, master, previous, w.base), "unreachable")
	worker.Err = errors.New("its ports cannot change")
	wantError(t, "another fault", judgeMember(state, worker, previous, w.base), "ports")
}

func establish(master *run.Member) {
	master.Facts.Files[install.KubeletConfig] = facts.File{}
	master.Facts.Contents[kubeletConf] = []byte("client-key: /var/lib/kubelet/pki/kubelet-client-current.pem")
}

func TestJudgeChange(t *testing.T) {
	w := newWorkshop(t)
	for name, test := range map[string]struct {
		was func(*records.Record)
		// A master that has started and never served may only have a setting to correct.
		want, wantIfNeverServed string
	}{
		"nothing":        {func(*records.Record) {}, "", ""},
		"pod subnet":     {func(r *records.Record) { r.PodSubnet = "10.1.0.0/16" }, "network.podSubnet is 10.1.0.0/16", "network.podSubnet"},
		"service subnet": {func(r *records.Record) { r.Services = "10.1.0.0/16" }, "network.serviceSubnet", "network.serviceSubnet"},
		"cni":            {func(r *records.Record) { r.CNI = clusterfile.CNINone }, "network.cni", "network.cni"},
		"kubeadm":        {func(r *records.Record) { r.Kubeadm = "other" }, "", ""},
		"DNS domain":     {func(r *records.Record) { r.Fixed.DNSDomain = "old.test" }, "dnsDomain is old.test and cannot become cluster.local", ""},
		"etcd":           {func(r *records.Record) { r.Fixed.EtcdDataDir = "" }, "etcd is external and cannot become local", ""},
		"roles":          {func(r *records.Record) { r.Nodes[1].Roles = r.Nodes[0].Roles }, "the master role", "the master role"},
	} {
		state := w.cluster(twoNodes, "")
		previous, err := nextRecord(state, nil, w.base)
		must(t, err)
		test.was(previous)
		wantError(t, name+", never started", judgeChange(state, previous).Err(), "")
		state.Leader.Facts.Files[install.KubeletConfig] = facts.File{}
		wantError(t, name+", never served", judgeChange(state, previous).Err(), test.wantIfNeverServed)
		establish(state.Leader)
		wantError(t, name, judgeChange(state, previous).Err(), test.want)
	}
}

func TestTheRecordKeepsWhatTheClusterfileLacks(t *testing.T) {
	w := newWorkshop(t)
	next := func(spec string, previous *records.Record) *records.Record {
		state := w.cluster(spec, "")
		own(state.Members[1], "demo")
		establish(state.Leader)
		record, err := nextRecord(state, previous, w.base)
		must(t, err)
		return record
	}
	const spec = "ssh: {passwd: hunter2}, " + twoNodes
	first := next(spec, nil)
	if first.UID != "earlier" || bytes.Contains(first.Encode(), []byte("hunter2")) || !bytes.Equal(next(spec, first).Encode(), first.Encode()) {
		t.Errorf("the record has a new UID, holds a password or does not settle:\n%s", first.Encode())
	}
	second := next("hosts: ["+masterGroup+", {roles: [node], container: {hostname: web}}]", first)
	kept, _ := second.Node("demo-node-1")
	added, _ := second.Node("web")
	if second.Generation != 2 || len(second.Nodes) != 3 || kept.PodCIDRs[0] != first.Nodes[1].PodCIDRs[0] || added.PodCIDRs[0].String() != "100.64.2.0/24" {
		t.Errorf("got:\n%s", second.Encode())
	}
}

func TestAMasterThatLostItsDataFoundsNoSecondCluster(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoNodes, "")
	establish(state.Leader)
	delete(state.Leader.Facts.Files, install.KubeletConfig)
	wantError(t, "/var is gone", judgeChange(state, nil).Err(), "lost the cluster's data")
}

func TestAMasterCannotBeLeftOutOfTheClusterfile(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoNodes, "")
	establish(state.Leader)
	previous, err := nextRecord(state, nil, w.base)
	must(t, err)
	previous.Nodes = append(previous.Nodes, records.Node{Name: "forgotten", Roles: previous.Nodes[0].Roles})
	wantError(t, "left out", judgeChange(state, previous).Err(), "forgotten: this master is in the cluster")
}

func TestDataFoldersAreJudgedHoweverTheyAreSpelt(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoNodes, kubeadmDocument("ClusterConfiguration", "etcd: {local: {dataDir: /data//etcd/}}"))
	state.Leader.Facts.Entries = []string{"/data/etcd", "/data/etcd/member"}
	wantError(t, "someone's data", errors.Join(judgeOwner(state, state.Leader)...), "not Slipway's is in /data/etcd")
	own(state.Leader, "demo")
	wantError(t, "moved after the install", errors.Join(judgeOwner(state, state.Leader)...), "other data folders than /data/etcd")
}

func TestNodesInDifferentSubnetsNeedVXLAN(t *testing.T) {
	w := newWorkshop(t)
	for subnet, want := range map[string]string{"192.0.2.9/24": "", "198.51.100.9/24": "lacks vxlan"} {
		state := w.cluster(twoNodes, "")
		for i, address := range []string{"192.0.2.2/24", subnet} {
			state.Members[i].Addresses, state.Members[i].Facts.Modules = []netip.Prefix{netip.MustParsePrefix(address)}, nil
		}
		var err error
		state.Record, err = nextRecord(state, nil, w.base)
		must(t, err)
		wantError(t, subnet, judgeTunnels(state).Err(), want)
	}
}

package plan_test

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestEachCheckAndItsWaiver(t *testing.T) {
	route := func(prefix string) func(*facts.Facts) {
		return func(f *facts.Facts) { f.Routes = []facts.Route{{Prefix: netip.MustParsePrefix(prefix), Link: "tun0"}} }
	}
	disk := func(folder string, size, free int64) func(*facts.Facts) {
		return func(f *facts.Facts) { f.Disks = map[string]facts.Disk{folder: {Size: size, Free: free}} }
	}
	w := fake.New(t)
	for _, test := range []struct {
		check  string
		change func(master *facts.Facts)
		want   string
	}{
		{"clock", func(f *facts.Facts) { f.ClockSkew = time.Minute }, ""},
		{"clock", func(f *facts.Facts) { f.ClockSkew = -2 * time.Minute }, "2m0s behind"},
		{"clock", func(f *facts.Facts) { f.ClockSkew = time.Hour }, "ahead of"},
		{"cpu", func(f *facts.Facts) { f.Capacity.MilliCPUs = 1000 }, "one CPU"},
		{"cpu", func(f *facts.Facts) { f.Capacity.MilliCPUs, f.SharedKernel = 1000, true }, ""},
		{"memory", func(f *facts.Facts) { f.Capacity.MemoryBytes = 512 << 20 }, "at least 700"},
		{"disk", disk("/var/lib/containerd", 100<<30, 1<<30), "1024 MiB free"},
		{"disk", disk("/var/lib/kubelet", 100<<30, 5<<30), "make room for 10340"},
		{"disk", disk("/var/lib/kubelet", 20<<30, 5<<30), ""},
		{"kernel", func(f *facts.Facts) { delete(f.Modules, "nf_tables") }, "lacks nf_tables"},
		{"kernel", func(f *facts.Facts) { f.Modules, f.SharedKernel = nil, true }, ""},
		{"kernel", func(f *facts.Facts) { f.Kernel = "5.4.0-150-generic" }, "nftables mode"},
		{"kernel", func(f *facts.Facts) { f.Controllers = []string{"cpu"} }, "memory cgroup"},
		{"ports", func(f *facts.Facts) { f.Listening = []uint16{22, 2379} }, "port 2379 is taken"},
		{"ports", func(f *facts.Facts) { f.Listening = []uint16{22, 443} }, ""},
		{"subnets", route("10.96.1.0/24"), "overlaps the cluster's subnet 10.96.0.0/22"},
		{"subnets", route("10.103.97.0/24"), "api.vip"},
		{"subnets", route("10.0.0.0/8"), ""},
		{"firewall", func(f *facts.Facts) { f.Firewall, f.FirewallVersion = facts.Firewalld, "0.8.2" }, "no policies"},
		{"firewall", func(f *facts.Facts) { f.Firewall, f.FirewallVersion = facts.Firewalld, "1.3.4" }, ""},
		{"machine-id", func(f *facts.Facts) { f.MachineID = "id1" }, "as clones do"},
	} {
		state := w.Bare("firewall: open, "+fake.TwoHosts, "")
		test.change(state.Leader.Facts)
		check := func(waived string) error {
			state.Request.Waived = []string{waived}
			return state.Refusal()
		}
		fake.WantError(t, test.check, check("another"), test.want)
		if test.want != "" {
			fake.WantError(t, test.check+" names itself", check("another"), "[check: "+test.check+"]")
		}
		fake.WantError(t, test.check+", waived", check(test.check), "")
	}
}

func TestARunningNodeIsNotBlamedForWhatTheClusterUses(t *testing.T) {
	c := fake.New(t).Running(fake.TwoHosts, "")
	known := c.Leader.Facts
	known.Listening, known.Disks = []uint16{install.APIPort}, map[string]facts.Disk{"/opt": {}}
	known.Routes = []facts.Route{{Prefix: netip.MustParsePrefix("100.64.0.2/32"), Link: "veth0"}}
	fake.WantError(t, "running", c.Refusal(), "")
}

func TestHostNames(t *testing.T) {
	w := fake.New(t)
	for name, want := range map[string]string{"web": "", "host1": "would all be node host1", "localhost.localdomain": "cannot be a node's name", "a_b": "cannot be a node's name"} {
		c := w.Bare(fake.TwoHosts, "")
		c.Leader.Name = name
		fake.WantError(t, name, c.Refusal(), want)
	}
}

func TestWhichNodesAreRefused(t *testing.T) {
	const socket = "/run/containerd/containerd.sock"
	joined := func(c *fake.Cluster, n *snapshot.Node, ca []byte) {
		c.Install(n)
		n.Facts.Contents[snapshot.CACertPath] = ca
	}
	moveTo := func(n *snapshot.Node, text string) {
		prefix := netip.MustParsePrefix(text)
		n.Address, n.Facts.Addresses = prefix.Addr(), []facts.Address{{Prefix: prefix}}
	}

	w := fake.New(t)
	for name, test := range map[string]struct {
		change func(*fake.Cluster, *snapshot.Node)
		want   string
	}{
		"fit":             {func(*fake.Cluster, *snapshot.Node) {}, ""},
		"not made yet":    {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts = nil }, ""},
		"from a template": {func(c *fake.Cluster, m *snapshot.Node) { c.Own(m, ""); m.Facts.Files[socket] = facts.File{} }, ""},
		"two faults at once": {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Systemd, m.Facts.Programs["ss"] = false, false },
			"use a system that does\n- demo-node-1: the node lacks ss"},
		"another architecture":  {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Arch = "arm64" }, "make the base for arm64 too"},
		"a low limit":           {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Limit.MemoryBytes = 128 << 20 }, "128 MiB of memory"},
		"someone's cluster":     {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Files[snapshot.KubeletConf] = facts.File{} }, "cluster that Slipway did not install"},
		"someone's runtime":     {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Files[socket] = facts.File{} }, "containerd that Slipway did not install"},
		"a master without bash": {func(c *fake.Cluster, _ *snapshot.Node) { c.Nodes[0].Facts.Programs["bash"] = false }, "a master needs bash"},
		"a worker without bash": {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Programs["bash"] = false }, ""},
		"Docker":                {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Programs["dockerd"] = true }, "dockerd that Slipway did not install"},
		"a Docker off the PATH": {func(_ *fake.Cluster, m *snapshot.Node) { m.Facts.Files[install.DockerSocket] = facts.File{} }, "dockerd that Slipway did not install"},
		"leftover data": {func(_ *fake.Cluster, m *snapshot.Node) {
			m.Facts.Entries = []string{"/var/lib/etcd", "/var/lib/etcd/member"}
		}, "is in /var/lib/etcd: move"},
		"an empty disk": {func(_ *fake.Cluster, m *snapshot.Node) {
			m.Facts.Entries = []string{"/var/lib/etcd", "/var/lib/etcd/lost+found"}
		}, ""},
		"another cluster": {func(c *fake.Cluster, m *snapshot.Node) { c.Own(m, "other") }, "belongs to cluster other"},
		"our CA": {func(c *fake.Cluster, m *snapshot.Node) {
			c.Authority = fake.Authority()
			joined(c, m, fake.Authority().CACert())
		}, ""},
		"another CA": {func(c *fake.Cluster, m *snapshot.Node) { c.Authority = fake.Authority(); joined(c, m, []byte("other")) }, "another CA"},
		"a lost CA":  {func(c *fake.Cluster, m *snapshot.Node) { joined(c, m, fake.Authority().CACert()) }, "no master has the cluster's CA"},
		"a stopped master": {func(c *fake.Cluster, m *snapshot.Node) {
			c.Leader.Power = infradriver.Stopped
			joined(c, m, fake.Authority().CACert())
		}, ""},
		"a foreign address": {func(_ *fake.Cluster, m *snapshot.Node) { m.Host.NodeIPs = []netip.Addr{m.Address.Next()} }, "no interface"},
		"in the pod subnet": {func(_ *fake.Cluster, m *snapshot.Node) { moveTo(m, "100.65.0.2/24") }, "overlaps the cluster's subnet"},
		"around the VIP":    {func(_ *fake.Cluster, m *snapshot.Node) { moveTo(m, "10.103.0.2/16") }, "api.vip"},
	} {
		state := w.Bare(fake.TwoNodes, "")
		test.change(state, state.Nodes[1])
		fake.WantError(t, name, state.Refusal(), test.want)
	}
}

func TestOnlyAnUnreachableNodeThatJoinedEarlierIsPassedOver(t *testing.T) {
	w := fake.New(t)
	c := w.Running(fake.TwoNodes, "")
	c.Cut(c.Nodes[1])
	fake.WantError(t, "a known worker", c.Refusal(), "")
	c.Nodes[1].Err = errors.New("its ports cannot change")
	fake.WantError(t, "another fault", c.Refusal(), "ports")
	c = w.Running(fake.TwoNodes, "")
	c.Cut(c.Leader)
	fake.WantError(t, "the master", c.Refusal(), "unreachable")
	c = w.Bare(fake.TwoNodes, "")
	c.Cut(c.Nodes[1])
	fake.WantError(t, "a new worker", c.Refusal(), "unreachable")
}

func TestWhatCannotChangeInARunningCluster(t *testing.T) {
	w := fake.New(t)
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
		c := w.Running(fake.TwoNodes, "")
		test.was(c.Record)
		fake.WantError(t, name, c.Refusal(), test.want)
		delete(c.Leader.Facts.Contents, snapshot.KubeletConf)
		fake.WantError(t, name+", never served", c.Refusal(), test.wantIfNeverServed)
		delete(c.Leader.Facts.Files, install.KubeletConfig)
		c.StopAPI()
		fake.WantError(t, name+", never started", c.Refusal(), "")
	}
}

func TestDataFoldersAreCheckedHoweverTheyAreSpelt(t *testing.T) {
	moved := fake.Kubeadm("ClusterConfiguration", "etcd: {local: {dataDir: /data//etcd/}}")
	c := fake.New(t).Bare(fake.TwoHosts, moved)
	c.Leader.Facts.Entries = []string{"/data/etcd", "/data/etcd/member"}
	fake.WantError(t, "someone's data", c.Refusal(), "not Slipway's is in /data/etcd")
	c.Edit(fake.TwoHosts, "")
	c.Install(c.Leader)
	c.Edit(fake.TwoHosts, moved)
	fake.WantError(t, "moved after the install", c.Refusal(), "other data folders than /data/etcd")
}

func TestNodesInDifferentSubnetsNeedVXLAN(t *testing.T) {
	w := fake.New(t)
	for subnet, want := range map[string]string{"192.0.2.9/24": "", "198.51.100.9/24": "lacks vxlan"} {
		c := w.Bare(fake.TwoNodes, "")
		c.Nodes[1].Facts.Addresses[0].Prefix = netip.MustParsePrefix(subnet)
		fake.WantError(t, subnet, c.Refusal(), want)
	}
}

func TestTheProxyModeSuitsEveryKernelAndThenStays(t *testing.T) {
	w := fake.New(t)
	for kernel, want := range map[string]string{"5.13.0": "nftables", "5.12.19": "iptables", "4.18.0-553.el8_10.x86_64": "iptables", "custom": "nftables"} {
		c := w.Bare(fake.TwoHosts, "")
		c.Wanted.Base.ProxyModes, c.Nodes[1].Facts.Kernel = []string{"nftables", "iptables", "ipvs"}, kernel
		if got := c.MustPlan().Record; got.ProxyMode != want || got.SharedKernel {
			t.Errorf("%s: got %s, want %s", kernel, got.ProxyMode, want)
		}
		c = w.Running(fake.TwoHosts, "")
		c.Record.ProxyMode, c.Record.Fixed.ProxyMode, c.Record.SharedKernel, c.Nodes[1].Facts.Kernel = "iptables", "iptables", true, kernel
		if got := c.MustPlan().Record; got.ProxyMode != "iptables" || !got.SharedKernel {
			t.Errorf("%s: a running cluster changes to %s", kernel, got.ProxyMode)
		}
	}
}

func TestAKernelsOptionsDecideTheProxyMode(t *testing.T) {
	const dualStack = `network: {podSubnet: "100.64.0.0/14,fd00:1::/56", serviceSubnet: "10.96.0.0/22,fd00:2::/112"}, `
	w := fake.New(t)
	for _, test := range []struct{ network, unset, want string }{
		{"", "CONFIG_NFT_QUEUE", "nftables"},
		{"", "CONFIG_NFT_NUMGEN", "iptables"},
		{"", "CONFIG_NFT_FIB_IPV4", "iptables"},
		{"", "CONFIG_NFT_FIB_IPV6", "nftables"},
		{dualStack, "CONFIG_NFT_FIB_IPV6", "iptables"},
	} {
		lacking := func(c *fake.Cluster, modes ...string) *fake.Cluster {
			c.Wanted.Base.ProxyModes, c.Nodes[1].Facts.UnsetOptions = modes, []string{test.unset}
			return c
		}
		spec := test.network + fake.TwoNodes
		made, _ := lacking(w.Bare(spec, ""), "nftables", "iptables").Plan()
		if got := string(made.Kubeadm.Proxy.Mode); got != test.want {
			t.Errorf("without %s: got %s, want %s", test.unset, got, test.want)
		}
		if test.network != "" {
			continue // the nodes have no IPv6 address
		} else if test.want == "nftables" {
			fake.WantError(t, test.unset, lacking(w.Bare(spec, ""), "nftables").Refusal(), "")
			continue
		}
		const chosen = "---\n{apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration, mode: nftables}\n"
		fake.WantError(t, "a base without iptables", lacking(w.Bare(spec, ""), "nftables").Refusal(), "needs "+test.unset+": use another kernel, or a base that has iptables mode")
		fake.WantError(t, "nftables by choice", lacking(w.Bare(spec, chosen), "nftables", "iptables").Refusal(), "set `mode: iptables`")
		fake.WantError(t, "a running cluster", lacking(w.Running(spec, ""), "nftables", "iptables").Refusal(), "keeps its mode")
	}
}

func TestOnlyAClusterWithImagesToServeNeedsTheRegistryProgram(t *testing.T) {
	c := fake.New(t).Running(fake.TwoNodes, "")
	fake.WantError(t, "nothing to serve", c.Refusal(), "")
	c.Record.Served = []records.ServedImage{{Name: "a.test/web:1", Digest: "sha256:0", Loaded: true}}
	fake.WantError(t, "no program", c.Refusal(), "has no bin/registry")
}

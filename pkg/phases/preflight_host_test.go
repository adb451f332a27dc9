package phases

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
)

// twoHosts are never dialled: the workshop has no driver.
const twoHosts = "hosts: [{roles: [master], ips: [127.0.0.2]}, {roles: [node], ips: [127.0.0.3]}]"

func TestEachCheckAndItsWaiver(t *testing.T) {
	route := func(prefix string) func(*facts.Facts) {
		return func(f *facts.Facts) { f.Routes = []facts.Route{{Prefix: netip.MustParsePrefix(prefix), Link: "tun0"}} }
	}
	disk := func(folder string, size, free int64) func(*facts.Facts) {
		return func(f *facts.Facts) { f.Disks = map[string]facts.Disk{folder: {Size: size, Free: free}} }
	}
	w := newWorkshop(t)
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
		state := w.cluster("firewall: open, "+twoHosts, "")
		test.change(state.Leader.Facts)
		judge := func(waived string) error {
			state.Waived = []string{waived}
			return errors.Join(judgeMember(state, state.Leader, nil, w.base), judgeTogether(state).Err())
		}
		wantError(t, test.check, judge("another"), test.want)
		if test.want != "" {
			wantError(t, test.check+" names itself", judge("another"), "[check: "+test.check+"]")
		}
		wantError(t, test.check+", waived", judge(test.check), "")
	}
}

func TestARunningNodeIsNotBlamedForWhatTheClusterUses(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoHosts, "")
	own(state.Leader, "demo")
	establish(state.Leader)
	known := state.Leader.Facts
	known.Listening, known.Disks = []uint16{install.APIPort}, map[string]facts.Disk{"/opt": {}}
	known.Routes = []facts.Route{{Prefix: netip.MustParsePrefix("100.64.0.2/32"), Link: "veth0"}}
	wantError(t, "running", judgeMember(state, state.Leader, nil, w.base), "")
}

func TestHostNames(t *testing.T) {
	w := newWorkshop(t)
	for name, want := range map[string]string{"Web": "", "HOST1": "would all be node host1", "localhost.localdomain": "cannot be a node's name", "a_b": "cannot be a node's name"} {
		state := w.cluster(twoHosts, "")
		state.Leader.Facts.Hostname = name
		state.Identify(nil)
		wantError(t, name, errors.Join(judgeMember(state, state.Leader, nil, w.base), judgeTogether(state).Err()), want)
	}
}

func TestTheProxyModeSuitsEveryKernelAndThenStays(t *testing.T) {
	w := newWorkshop(t)
	from := &base.Base{ProxyModes: []string{"nftables", "iptables", "ipvs"}}
	for kernel, want := range map[string]string{"5.13.0": "nftables", "5.12.19": "iptables", "4.18.0-553.el8_10.x86_64": "iptables", "custom": "nftables"} {
		state := w.cluster(twoHosts, "")
		state.Members[1].Facts.Kernel = kernel
		previous := &records.Record{ProxyMode: "ipvs", SharedKernel: true}
		if got := traitsOf(state, previous, from); got != (kernelTraits{proxyMode: want}) {
			t.Errorf("%s: got %+v, want %s", kernel, got, want)
		}
		establish(state.Leader)
		if got := traitsOf(state, previous, from); got != (kernelTraits{"ipvs", true}) {
			t.Errorf("%s: a running cluster changes to %+v", kernel, got)
		}
	}
}

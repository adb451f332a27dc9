package plan_test

import (
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestFoldersThatCannotBeUsed(t *testing.T) {
	w := fake.New(t)
	const balanced = "api: {endpoint: 'lb.test:6443'}, "
	for _, test := range []struct {
		spec        string
		node        int
		path        string
		restriction facts.Restriction
		want        string
	}{
		{"", 1, "/usr/local/bin", facts.ReadOnly, "cannot write to /usr/local/bin"},
		{"", 1, "/opt/cni/bin", facts.NoExec, "cannot run from /opt/cni/bin"},
		{"", 1, "/var/lib/kubelet", facts.Blocked, "in the way of /var/lib/kubelet"},
		{"", 1, "/etc/hosts", facts.ReadOnly, "cannot write to /etc/hosts"},
		{balanced, 1, "/etc/hosts", facts.ReadOnly, ""},
		{"", 0, "/var/lib/etcd", facts.ReadOnly, "cannot write to /var/lib/etcd"},
		{"", 1, "/var/lib/etcd", facts.ReadOnly, ""},
		{"", 1, "/lib/modules", facts.ReadOnly, "cannot write to /lib/modules"},
		{"", 0, "/var/lib/slipway", facts.NoExec, ""},
	} {
		restrictions := map[string][]facts.Restriction{test.path: {test.restriction}}
		c := w.Bare(test.spec+fake.TwoHosts, "")
		c.Nodes[test.node].Facts.Restrictions = restrictions
		fake.WantError(t, test.path, c.Refusal(), test.want)
		c = w.Running(test.spec+fake.TwoHosts, "")
		c.Nodes[test.node].Facts.Restrictions = restrictions
		fake.WantError(t, test.path+" of a running node", c.Refusal(), "")
	}
}

func TestLeftoversAreRefusedUnlessWanted(t *testing.T) {
	const etcdCA = "/etc/kubernetes/pki/etcd/ca.crt"
	w := fake.New(t)
	c := w.Bare(fake.TwoHosts, "")
	c.Leader.Facts.Matches, c.Leader.Facts.Entries = []string{"/opt/containerd/bin/runc"}, []string{etcdCA}
	fake.WantError(t, "a program", c.Refusal(), "/opt/containerd/bin/runc would be run in the place of Slipway's: move it away [check: leftovers]")
	fake.WantError(t, "a certificate", c.Refusal(), etcdCA)
	c.Request.Waived = []string{"leftovers"}
	fake.WantError(t, "waived", c.Refusal(), "")

	c = w.Bare(fake.TwoHosts, fake.Kubeadm("ClusterConfiguration", "etcd: {external: {endpoints: ['https://etcd.test:2379'], caFile: "+etcdCA+"}}"))
	c.Leader.Facts.Entries, c.Leader.Facts.Files[etcdCA] = []string{etcdCA, "/etc/kubernetes/pki/etcd/peer.key"}, facts.File{}
	fake.WantError(t, "an external etcd's", c.Refusal(), "")
}

func TestLimitsOnNames(t *testing.T) {
	w := fake.New(t)
	for length, want := range map[int]string{63: "", 64: "longer than the 63 characters"} {
		c := w.Bare(fake.TwoHosts, "")
		c.Leader.Name = strings.Repeat("a", length-5) + ".test"
		fake.WantError(t, "a node", c.Refusal(), want)
	}
	for length, want := range map[int]string{80: "", 81: "at most 80 characters"} {
		moved := fake.Kubeadm("JoinConfiguration", "nodeRegistration: {kubeletExtraArgs: [{name: root-dir, value: /"+strings.Repeat("a", length-1)+"}]}")
		fake.WantError(t, "a socket", w.Bare(fake.TwoHosts, moved).Refusal(), want)
	}
}

func TestInotifyLimitsOfContainers(t *testing.T) {
	w := fake.New(t)
	for _, test := range []struct {
		shared bool
		limits facts.Inotify
		want   string
	}{
		{true, facts.Inotify{Instances: 128, Watches: 8192}, ""},
		{true, facts.Inotify{Instances: 8, Watches: 8192}, "max_user_instances is 8"},
		{true, facts.Inotify{Instances: 128, Watches: 64}, "max_user_watches is 64"},
		{false, facts.Inotify{Instances: 8, Watches: 64}, ""},
	} {
		c := w.Bare(fake.TwoNodes, "")
		c.Leader.Facts.SharedKernel, c.Leader.Facts.Inotify = test.shared, test.limits
		fake.WantError(t, test.want, c.Refusal(), test.want)
	}
}

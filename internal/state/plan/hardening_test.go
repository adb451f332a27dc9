package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

// unhardened is three masters and a worker, from before the safe defaults.
func unhardened(t *testing.T, w fake.Workshop, spec string) *fake.Cluster {
	const hosts = "hosts: [{roles: [master], ips: [192.0.2.2-192.0.2.4]}, {roles: [node], ips: [192.0.2.5]}]"
	c := w.Running(hosts, "")
	c.Record.Hardened, c.Record.Secrets, c.Record.KubeletCerts = false, "", false
	var err error
	c.Wanted.Kubeadm, err = c.Wanted.MergeKubeadm(desired.Kernels{ProxyMode: c.Record.ProxyMode}, false)
	fake.Must(t, err)
	c.Record.Kubeadm = c.Wanted.Kubeadm.Digest()
	for _, node := range c.Nodes {
		c.Runs(node, func(*revision.Revision) {})
	}
	c.Edit(spec+hosts, "")
	return c
}

func TestTheSafeDefaultsWaitForAHealthyCluster(t *testing.T) {
	w := fake.New(t)
	for name, test := range map[string]struct {
		spec    string
		change  func(*fake.Cluster)
		hardens bool
	}{
		"healthy":                  {"", func(*fake.Cluster) {}, true},
		"a master is away":         {"", func(c *fake.Cluster) { c.Kill(c.Nodes[2]) }, false},
		"a master has lost data":   {"", func(c *fake.Cluster) { c.LoseData(c.Nodes[1]) }, false},
		"a worker is away":         {"", func(c *fake.Cluster) { c.Cut(c.Nodes[3]) }, false},
		"the profile is asked for": {"profile: cis, ", func(c *fake.Cluster) { c.Cut(c.Nodes[3]) }, true},
	} {
		c := unhardened(t, w, test.spec)
		test.change(c)
		made := c.MustPlan()
		restarts, warned := made.Nodes[0].Upgrade != nil, strings.Contains(fmt.Sprint(made.Warnings), "lacks the safe defaults")
		if got := []bool{made.Hardens, made.Record.Hardened, made.Record.Secrets == records.Encrypting, restarts, !warned}; slices.Contains(got, !test.hardens) {
			t.Errorf("%s: got %v, want all %t", name, got, test.hardens)
		}
	}
	if made := w.Bare(fake.TwoNodes, "").MustPlan(); made.Hardens || made.Record.Secrets != records.Encrypted || !made.Record.KubeletCerts {
		t.Errorf("a new cluster: %+v", made.Record)
	}
}

func TestAUsersOwnKeysMustReadWhatIsEncrypted(t *testing.T) {
	const own = "/etc/kubernetes/pki/keys.yaml"
	w := fake.New(t)
	for content, want := range map[string]string{
		"resources: [{providers: [{aescbc: {keys: [{name: mine, secret: one}]}}]}]": "secretbox slipway-1",
		string(fake.Authority().Encryption(false)):                                  "",
	} {
		c := w.Running(fake.TwoHosts, "")
		c.Edit(fake.TwoHosts, fake.Kubeadm("ClusterConfiguration", "apiServer: {extraArgs: [{name: encryption-provider-config, value: "+own+"}]}"))
		c.Leader.Facts.Contents[own] = []byte(content)
		fake.WantError(t, "the plan", c.Refusal(), want)
	}
}

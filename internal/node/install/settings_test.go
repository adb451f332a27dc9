package install

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/internal/node/facts"
)

func TestKubeletIsFittedToTheNode(t *testing.T) {
	no := false
	capacity := facts.Resources{MilliCPUs: 4000, MemoryBytes: 8 << 30}
	for name, test := range map[string]struct {
		known            facts.Facts
		kubernetes, user string
		want             kubeletDropIn
	}{
		"a plain host": {facts.Facts{Capacity: capacity}, "v1.34.3", "", kubeletDropIn{}},
		"limits": {
			facts.Facts{Capacity: capacity, Limit: facts.Resources{MilliCPUs: 1500, MemoryBytes: 2 << 30}}, "v1.34.3", "",
			kubeletDropIn{SystemReserved: map[string]string{"cpu": "2500m", "memory": "6Gi"}},
		},
		"a limit on top of the user's reservation": {
			facts.Facts{Capacity: capacity, Limit: facts.Resources{MemoryBytes: 2 << 30}}, "v1.34.3", "systemReserved: {cpu: 100m, memory: 512Mi}",
			kubeletDropIn{SystemReserved: map[string]string{"cpu": "100m", "memory": "6656Mi"}},
		},
		"a container, with some settings by the user": {
			facts.Facts{SharedKernel: true, CanProtectFromOOM: true}, "v1.34.3", "evictionHard: {memory.available: 1Gi}", kubeletDropIn{FailSwapOn: &no, ImageGCPercent: 100},
		},
		"one that may not lower an OOM score": {
			facts.Facts{SharedKernel: true}, "v1.34.3", "evictionHard: {}", kubeletDropIn{FailSwapOn: &no, ImageGCPercent: 100, OOMScoreAdj: new(0)},
		},
		"cgroup v1 where it is refused": {facts.Facts{}, "v1.35.0", "", kubeletDropIn{FailCgroupV1: &no}},
		"cgroup v2 there":               {facts.Facts{CgroupV2: true}, "v1.35.0", "", kubeletDropIn{}},
	} {
		var got kubeletDropIn
		check(t, json.Unmarshal(kubeletSettings(kubeadmConfig(t, test.user), test.kubernetes, false, &test.known), &got))
		test.want.APIVersion, test.want.Kind = "kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestPodsNeverGetALoopbackResolver(t *testing.T) {
	for name, test := range map[string]struct{ etc, resolved, want, stub string }{
		"plain":            {"# by hand\r\nnameserver\t192.0.2.53\r\nsearch a.test  b.test\r\n", "", "nameserver 192.0.2.53\nsearch a.test b.test\n", ""},
		"mixed":            {"nameserver ::1\nnameserver 127.0.0.1\nnameserver fe80::1%eth0\nnameserver 192.0.2.53", "", "nameserver 192.0.2.53\n", ""},
		"systemd-resolved": {"nameserver 127.0.0.53\nsearch .\n", "nameserver 192.0.2.54\n", "nameserver 192.0.2.54\n", ""},
		"Docker":           {"nameserver 127.0.0.11\noptions ndots:0\n", "", "nameserver 192.0.2.2\n", "127.0.0.11"},
		"none":             {"nameserver\nnameserver a.test\n", "", "nameserver 192.0.2.2\n", ""},
	} {
		known := &facts.Facts{Contents: map[string][]byte{resolvConf: []byte(test.etc), resolvedConf: []byte(test.resolved)}}
		stub, _ := netip.ParseAddr(test.stub)
		if got := podResolver(known, peer(0)); string(got.config) != test.want || got.stub != stub {
			t.Errorf("%s: got %q by way of %v", name, got.config, got.stub)
		}
	}
}

func TestProxyValuesAreQuotedAndTheClusterExempt(t *testing.T) {
	_, spec := specs(t)
	spec.Network.Nodes[2].Addresses = prefixes("198.51.100.7/25")
	known := newNode(t, spec).gather()
	known.Proxy = map[string]string{"NO_PROXY": "corp.test, localhost"}
	if got := spec.proxyEnv(known); got != nil {
		t.Errorf("without a proxy: %s", got)
	}

	known.Proxy["HTTPS_PROXY"] = "http://me:it's $(a) `b`@proxy.test"
	const proxy = "\"http://me:it's \\$(a) \\`b\\`@proxy.test\"\n"
	const exempt = "\"corp.test,localhost,127.0.0.1,::1,apiserver.cluster.local,.svc,.cluster.local,10.103.97.2," +
		"100.64.0.0/14,10.96.0.0/22,192.0.2.0/24,198.51.100.0/25\"\n"
	if diff := cmp.Diff("HTTPS_PROXY="+proxy+"https_proxy="+proxy+"NO_PROXY="+exempt+"no_proxy="+exempt, string(spec.proxyEnv(known))); diff != "" {
		t.Error(diff)
	}
}

package kubeadm

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Document headers. Each takes two lines, so a body starts on line 3.
const (
	initDoc    = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
	clusterDoc = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
	joinDoc    = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n"
	oldCluster = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n"
	oldJoin    = "apiVersion: kubeadm.k8s.io/v1beta2\nkind: JoinConfiguration\n"
	kubeletDoc = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	proxyDoc   = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n"
	next       = "\n---\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) Overrides { return must(Parse([]byte(text))) }

func oldLayer() string { return string(must(os.ReadFile("testdata/old.yaml"))) }

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden.yaml")
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(path))), string(got)); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", path, diff)
	}
}

// wantProblems checks that err holds one problem for each pattern, whose parts are split by "…".
func wantProblems(t *testing.T, err error, patterns ...string) {
	t.Helper()
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != len(patterns) || err != nil && len(patterns) == 0 {
		t.Fatalf("got %d problems, want %d: %v", len(problems), len(patterns), err)
	}
	for i, pattern := range patterns {
		for part := range strings.SplitSeq(pattern, "…") {
			if !strings.Contains(problems[i].String(), part) {
				t.Errorf("%q lacks %q", problems[i], part)
			}
		}
	}
}

func TestConversion(t *testing.T) {
	layer := parse(oldLayer())
	data := must(layer.Marshal())
	golden(t, "converted", data)
	if !parse(string(data)).Equal(layer) {
		t.Error("the layer changed on being written and read")
	}
	saved := "\ufeff---\r\n" + strings.ReplaceAll(oldLayer(), "\n", "\r\n") + "---\r\n# nothing\r\n"
	if !parse(saved).Equal(layer) {
		t.Error("a byte order mark, CRLF or an empty document changed the layer")
	}
}

func TestProblems(t *testing.T) {
	tests := []struct {
		name, text string
		want       []string
	}{
		{"all faults, in order", kubeletDoc + "maxPod: 1\nfailSwapOn: 3\nport: 1.5\nhealthzPort: 99999999999\nsyncFrequency: 10", []string{
			`line 3: KubeletConfiguration.maxPod: unknown field; did you mean "maxPods"?`,
			"line 4…true or false", "line 5…whole number", "line 6…range of int32", "line 7…duration",
		}},
		{"wrong case", clusterDoc + "apiserver: {}", []string{`line 3…"apiServer"`}},
		{"embedded struct", clusterDoc + "apiServer:\n  extraArg: []", []string{`line 4…"extraArgs"`}},
		{"inside a list", clusterDoc + "scheduler:\n  extraEnvs:\n  - name: A\n    vaule: b", []string{`line 6…extraEnvs[0].vaule…"value"`}},
		{"negative for unsigned", kubeletDoc + "logging: {verbosity: -1}", []string{"range of uint32"}},
		{"not a number", kubeletDoc + "memoryThrottlingFactor: .nan", []string{"must be a number"}},
		{"quantity", kubeletDoc + "reservedMemory: [{numaNode: 0, limits: {memory: lots}}]", []string{"quantity"}},
		{"wrong shapes", kubeletDoc + "clusterDNS: 10.0.0.1\nevictionHard: [a]\naddress: {a: b}", []string{"a list", "a mapping", "a single value"}},
		{"empty entry", kubeletDoc + "clusterDNS:\n-", []string{"line 4…empty"}},
		{"repeated key", kubeletDoc + "maxPods: 1\nmaxPods: 2", []string{"line 4…already set on line 3"}},
		{"repeated kind", oldCluster + "dns: {}" + next + clusterDoc, []string{"line 5…already such a document, on line 1"}},
		{"unknown kind", "kind: KubeletConfig", []string{"line 1: kind: must be one of"}},
		{"no version", "kind: InitConfiguration", []string{"apiVersion: must be kubeadm.k8s.io/v1beta4 or"}},
		{"another kind's version", "kind: KubeletConfiguration\napiVersion: kubeadm.k8s.io/v1beta4", []string{"line 2…kubelet.config.k8s.io/v1beta1"}},
		{"not a mapping", "- a", []string{"must be a mapping"}},
		{"merge of text", kubeletDoc + "<<: a", []string{"<< takes a mapping"}},
		{"alias cycle", kubeletDoc + "a: &a {<<: *a}", []string{"levels"}},

		{"old args in v1beta4", clusterDoc + "scheduler: {extraArgs: {v: 2}}", []string{"list of {name, value}"}},
		{"old timeout in v1beta4", clusterDoc + "apiServer: {timeoutForControlPlane: 1m}", []string{"timeouts.controlPlaneComponentHealthCheck"}},
		{"bad old timeout", oldCluster + "apiServer: {timeoutForControlPlane: soon}", []string{"line 3…apiServer.timeoutForControlPlane…duration"}},
		{"kube-dns", oldCluster + "dns: {type: kube-dns}\nuseHyperKubeImage: true", []string{"line 3…only CoreDNS", "line 4…hyperkube"}},
		{"timeouts disagree", oldCluster + "apiServer: {timeoutForControlPlane: 1m}" + next + initDoc + "timeouts: {controlPlaneComponentHealthCheck: 2m}", []string{"line 7…keep one"}},
		{"timeouts disagree, new first", initDoc + "timeouts: {controlPlaneComponentHealthCheck: 2m}" + next + oldCluster + "apiServer: {timeoutForControlPlane: 1m}", []string{"line 7…keep one"}},
		{"timeouts agree", oldCluster + "apiServer: {timeoutForControlPlane: 1m}" + next + initDoc + "timeouts: {controlPlaneComponentHealthCheck: 60s}", nil},

		{"dashes", oldCluster + "scheduler:\n  extraArgs:\n    --v: 2", []string{"line 5…bare name"}},
		{"nameless flag", clusterDoc + "scheduler: {extraArgs: [{value: a}]}", []string{"needs name"}},
		{"volume", clusterDoc + "scheduler: {extraVolumes: [{name: a}]}", []string{"needs hostPath and mountPath"}},
		{"relative path", clusterDoc + "etcd: {local: {dataDir: data}}", []string{"absolute"}},
		{"certificate name", clusterDoc + "apiServer: {certSANs: ['*.example.com', '::1', 'a b']}", []string{"certSANs[2]"}},
		{"two subnets of a family", clusterDoc + "networking: {podSubnet: '10.0.0.0/16,10.1.0.0/16'}", []string{"an IPv4 and an IPv6"}},
		{"choice", proxyDoc + "mode: userspace", []string{"one of iptables, ipvs, nftables"}},
		{"taint", joinDoc + "nodeRegistration: {taints: [{key: a}]}", []string{"needs effect"}},

		{"address and port", initDoc + "localAPIEndpoint:\n  advertiseAddress: 192.0.2.1\n  bindPort: 443", []string{"line 4…spec.hosts", "line 5…make it 6443"}},
		{"runtime", initDoc + "nodeRegistration: {criSocket: /var/run/dockershim.sock}", []string{"containerd"}},
		{"discovery beside its timeout", oldJoin + "discovery: {timeout: 1m, file: {kubeConfigPath: /a}}", []string{"JoinConfiguration.discovery: remove it"}},
		{"etcd nowhere", clusterDoc + "etcd: {external: {caFile: /ca.crt}}", []string{"needs external.endpoints"}},
		{"etcd twice", clusterDoc + "etcd: {local: {dataDir: /d}, external: {endpoints: ['https://e.test']}}", []string{"both local and external"}},
		{"etcd without a scheme", clusterDoc + "etcd: {external: {endpoints: ['192.0.2.1:2379']}}", []string{"must be a URL"}},
		{"etcd in the clear", clusterDoc + "etcd: {external: {endpoints: ['http://e.test'], caFile: /ca.crt}}", []string{"only without certificates"}},
		{"etcd without a key", clusterDoc + "etcd: {external: {endpoints: ['https://e.test'], caFile: /a, certFile: /b}}", []string{"together"}},
		{"etcd's relative file", clusterDoc + "etcd: {external: {endpoints: ['https://e.test'], caFile: ca.crt}}", []string{"caFile…absolute path"}},
		{"converted flag keeps its line", oldCluster + "controllerManager:\n  extraArgs:\n    v: 1\n    allocate_node_cidrs: true", []string{"line 6…extraArgs.allocate-node-cidrs…make it false"}},
		{"repeated flag", clusterDoc + "apiServer: {extraArgs: [{name: secure-port, value: 1}, {name: secure-port, value: 6443}]}", []string{"secure-port"}},
		{"empty flag", clusterDoc + "controllerManager: {extraArgs: [{name: allocate-node-cidrs}]}", []string{"make it false"}},
		{"taints", oldJoin + "nodeRegistration: {kubeletExtraArgs: {register-with-taints: a=b:NoSchedule}}", []string{"spec.hosts[].taints"}},
		{"cgroup driver", kubeletDoc + "cgroupDriver: cgroupfs", []string{"make it systemd"}},
		{"our own values", initDoc + "dryRun: false\nskipPhases: []\npatches: {directory: ''}\nnodeRegistration: {criSocket: /run/containerd/containerd.sock}" +
			next + kubeletDoc + "staticPodPath: /etc/kubernetes/manifests/\ncgroupDriver: systemd", nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := Parse([]byte(tt.text))
			wantProblems(t, err, tt.want...)
		})
	}
}

func TestProblemsHideSecrets(t *testing.T) {
	_, err := Parse([]byte(initDoc + "certificateKey: hunter2\nbootstrapTokens: [{token: hunter2}]" + next + joinDoc + "discovery: {tlsBootstrapToken: hunter2}"))
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want a refusal without the secret", err)
	}
}

func TestLimits(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString(kubeletDoc + "a0: &a0 [x]\n")
	for i := range 12 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	_, err := Parse([]byte(bomb.String()))
	wantProblems(t, err, "more than 20000 values")

	if _, err := Parse([]byte(strings.Repeat("#", maxStreamBytes+1))); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("an oversized stream gave %v", err)
	}
}

func TestAddLeavesItsInputAndCopiesAlone(t *testing.T) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(oldCluster+"networking: {podSubnet: 10.8.0.0/16}\nscheduler: {extraArgs: {v: 2}}"), &doc); err != nil {
		t.Fatal(err)
	}
	before := string(must(yaml.Marshal(&doc)))
	original := parse(kubeletDoc)
	changed := original
	if problems := changed.Add(&doc); problems != nil {
		t.Fatal(problems)
	}
	if pod, service := changed.Subnets(); pod != "10.8.0.0/16" || service != "" {
		t.Errorf("subnets are %q and %q", pod, service)
	}
	if after := string(must(yaml.Marshal(&doc))); after != before {
		t.Errorf("the document became:\n%s", after)
	}
	if !original.Equal(parse(kubeletDoc)) || original.Add(&doc) != nil {
		t.Error("adding to a copy changed the original")
	}
}

func TestCheckUsesWhatIsKnown(t *testing.T) {
	layer := parse(clusterDoc + "kubernetesVersion: v1.30.0\ncontrolPlaneEndpoint: lb.example.com")
	wantProblems(t, Problems(layer.Check(Settings{Endpoint: "apiserver.cluster.local:6443"})), "line 4…spec.api.certSANs")
	if problems := layer.Check(Settings{Endpoint: "lb.example.com:6443"}); len(problems) > 0 {
		t.Error(problems)
	}
}

// kubeadm reads YAML 1.1 and we read 1.2, so text must come back the same through both.
func TestTextStaysText(t *testing.T) {
	pieces := []string{"yes", "No", "on", "y", "~", "null", "1e3", "0o14", "010", "1_0", "1:20", "2001-01-01", ".inf", "<<", "=",
		" ", "\t", "\n", "\r", "\u0085", "\u2028", "\ufeff", "#", ": ", "- ", "---", "'", `"`, `\`, "é", "{", "*a", "!", "|", "\x00", "\x7f"}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1000 {
		text := pieces[i%len(pieces)]
		for range min(i/len(pieces), random.IntN(4)) {
			text += pieces[random.IntN(len(pieces))]
		}
		layer := Overrides{docs: object{kindKubelet: object{"qosReserved": object{"key": text}}}}
		data := must(layer.Marshal())
		if back, err := Parse(data); err != nil || !back.Equal(layer) {
			t.Fatalf("%q did not survive Parse (%v):\n%s", text, err, data)
		}
		var theirs struct{ QOSReserved map[string]any }
		if err := kubeyaml.Unmarshal(data, &theirs); err != nil || theirs.QOSReserved["key"] != text {
			t.Fatalf("kubeadm would read %q as %#v (%v)", text, theirs.QOSReserved["key"], err)
		}
	}
}

package kubeadm

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

func settings() Settings {
	return Settings{
		ClusterName: "demo", KubernetesVersion: "v1.34.3",
		ImageRepository: "images.example.com/k8s", EtcdTag: "3.6.17", CoreDNSTag: "v1.14.7",
		Endpoint: "apiserver.cluster.local:6443", PodSubnet: "100.64.0.0/14", ServiceSubnet: "10.96.0.0/22",
		CertSANs: []string{"127.0.0.1", "Localhost"}, ProxyMode: "nftables",
	}
}

func merge(s Settings, texts ...string) (*Config, error) {
	var layers []Overrides
	for _, text := range texts {
		layers = append(layers, parse(text))
	}
	return Merge(s, layers...)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestFiles(t *testing.T) {
	plain := must(Merge(settings()))
	master := Node{Name: "master-1", Addresses: addresses("192.0.2.10")}
	join := Join{DiscoveryFile: "/etc/slipway/discovery.conf"}
	golden(t, "init", must(plain.InitFile(master)))
	golden(t, "join", must(plain.JoinFile(Node{Name: "007", Addresses: addresses("2001:db8::7")}, join)))

	s := settings()
	s.SharedKernel, s.AuditPolicy, s.CertificateValidity = true, "/etc/kubernetes/audit-policy.yaml", 48*time.Hour
	full := must(merge(s, oldLayer()))
	master.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}, {Key: "a", Value: "true", Effect: "NoExecute"}}
	master.KubeletArgs = []v1beta4.Arg{{Name: "v", Value: "1"}, {Name: "fail-swap-on", Value: "false"}}
	master.PatchesDir, master.IgnorePreflightErrors = "/etc/slipway/patches", []string{"NumCPU"}
	join.ControlPlane = true
	golden(t, "join-full", must(full.JoinFile(master, join)))
	master.SkipPhases = []string{"certs", "kubeconfig"}
	golden(t, "init-full", must(full.InitFile(master)))

	master.IgnorePreflightErrors = []string{"All"}
	if file := string(must(full.JoinFile(master, join))); !strings.Contains(file, "- all\n") || strings.Contains(file, "Swap") {
		t.Errorf(`"all" must stand alone:\n%s`, file)
	}
	if _, err := plain.InitFile(Node{Name: "a"}); err == nil {
		t.Error("a node without an address was rendered")
	}
	if _, err := plain.JoinFile(master, Join{}); err == nil {
		t.Error("a join without a discovery file was rendered")
	}
}

func TestMergeRules(t *testing.T) {
	lower := parse(clusterDoc + `
apiServer:
  certSANs: [b.example.com]
  extraArgs: [{name: tls-sni-cert-key, value: old}, {name: v, value: 1}]
  extraEnvs: [{name: A, value: old}, {name: B, value: kept}]
  extraVolumes: [{name: a, hostPath: /a, mountPath: /a}, {name: b, hostPath: /b, mountPath: /b, readOnly: true}]` + next + kubeletDoc + `
serverTLSBootstrap: true
maxPods: 50
podsPerCore: 4
evictionHard: {memory.available: 1Gi, nodefs.available: 5%}
clusterDNS: [10.0.0.1, 10.0.0.2]`)
	upper := parse(clusterDoc + `
apiServer:
  certSANs: [a.example.com, b.example.com]
  extraArgs: [{name: tls-sni-cert-key, value: z}, {name: tls-sni-cert-key, value: a}]
  extraEnvs: [{name: A, value: new}]
  extraVolumes: [{name: other, hostPath: /x, mountPath: /a}, {name: b, hostPath: /y, mountPath: /y}]` + next + kubeletDoc + `
serverTLSBootstrap: false
maxPods: 0
podsPerCore: null
resolvConf: ""
evictionHard: {nodefs.available: 0%}
clusterDNS: [10.0.0.3]`)
	before := must(lower.Marshal())
	c := must(Merge(settings(), lower, upper))

	equal(t, "API server", c.Cluster.APIServer, v1beta4.APIServer{
		CertSANs: []string{"127.0.0.1", "a.example.com", "b.example.com", "localhost"},
		ControlPlaneComponent: v1beta4.ControlPlaneComponent{
			ExtraArgs: []v1beta4.Arg{
				{Name: "shutdown-delay-duration", Value: "2s"}, {Name: "shutdown-watch-termination-grace-period", Value: "2s"},
				{Name: "v", Value: "1"}, {Name: "tls-sni-cert-key", Value: "z"}, {Name: "tls-sni-cert-key", Value: "a"},
			},
			ExtraEnvs:    []v1beta4.EnvVar{{EnvVar: corev1.EnvVar{Name: "B", Value: "kept"}}, {EnvVar: corev1.EnvVar{Name: "A", Value: "new"}}},
			ExtraVolumes: []v1beta4.HostPathMount{{Name: "other", HostPath: "/x", MountPath: "/a"}, {Name: "b", HostPath: "/y", MountPath: "/y"}},
		},
	})
	equal(t, "false", c.Kubelet.ServerTLSBootstrap, false)
	equal(t, "zero", c.Kubelet.MaxPods, 0)
	equal(t, "null", c.Kubelet.PodsPerCore, 4)
	equal(t, "empty text", *c.Kubelet.ResolverConfig, "")
	equal(t, "map", c.Kubelet.EvictionHard, map[string]string{"memory.available": "1Gi", "nodefs.available": "0%"})
	equal(t, "list", c.Kubelet.ClusterDNS, []string{"10.0.0.3"})
	equal(t, "set by a layer", c.KubeletSets("maxPods"), true)
	equal(t, "set by the defaults", c.KubeletSets("cgroupDriver"), false)
	equal(t, "the lower layer", must(lower.Marshal()), before)
}

func TestMergeProblems(t *testing.T) {
	tests := []struct {
		name, version, text string
		want                []string
	}{
		{"version", "v1.34.3", clusterDoc + "kubernetesVersion: v1.33.0", []string{"make it v1.34.3…spec.image"}},
		{"together", "v1.34.3", clusterDoc + "controlPlaneEndpoint: a:6443\ncertificateValidityPeriod: 1h\nclusterName: x\ndns: {imageTag: v1}", []string{
			"spec.pki.validity", "metadata.name", "spec.api.endpoint", "dns.imageTag…v1.14.7",
		}},
		{"subnets", "v1.34.3", oldCluster + "apiServer: {extraArgs: {service-cluster-ip-range: 10.0.0.0/24}}" + next + proxyDoc + "clusterCIDR: 10.8.0.0/16", []string{
			"spec.network.serviceSubnet", "spec.network.podSubnet",
		}},
		{"conntrack", "v1.34.3", proxyDoc + "conntrack: {maxPerCore: 32768}", []string{"make it 0…kernel"}},
		{"domain", "v1.34.3", kubeletDoc + "clusterDomain: corp.test", []string{"networking.dnsDomain"}},
		{"mask", "v1.34.3", oldCluster + "controllerManager: {extraArgs: {node-cidr-mask-size: 64}}", []string{"from 1 to 30"}},
		{"field too new", "v1.31.4", kubeletDoc + "singleProcessOOMKill: false", []string{"singleProcessOOMKill…1.31 lacks…1.32 or later"}},
		{"field just in", "v1.32.0", kubeletDoc + "singleProcessOOMKill: false", nil},
		{"algorithm too new", "v1.33.0", clusterDoc + "encryptionAlgorithm: ECDSA-P384", []string{"1.34 or later"}},
		{"gate gone", "v1.33.0", clusterDoc + "featureGates: {EtcdLearnerMode: true}", []string{"ended with 1.32"}},
		{"gate unknown", "v1.37.2", clusterDoc + "featureGates: {SidecarContainers: true}", []string{"no such gate"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := settings()
			s.KubernetesVersion, s.SharedKernel = tt.version, true
			_, err := merge(s, tt.text)
			wantProblems(t, err, tt.want...)
		})
	}
}

func TestBadSettings(t *testing.T) {
	for want, change := range map[string]func(*Settings){
		"not v1.30.9":        func(s *Settings) { s.KubernetesVersion = "v1.30.9" },
		"not v1.38.0":        func(s *Settings) { s.KubernetesVersion = "v1.38.0" },
		"Kubernetes version": func(s *Settings) { s.KubernetesVersion = "latest" },
		"host:port":          func(s *Settings) { s.Endpoint = "api" },
		"not a subnet":       func(s *Settings) { s.ServiceSubnet = "" },
		`"a b"`:              func(s *Settings) { s.CertSANs = []string{"a b"} },
	} {
		s := settings()
		change(&s)
		if _, err := Merge(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDigest(t *testing.T) {
	digest := func(texts ...string) string { return must(merge(settings(), texts...)).Digest() }
	restated := clusterDoc + `kubernetesVersion: 1.34.3
controlPlaneEndpoint: apiserver.cluster.local
certificateValidityPeriod: 43800h
certificatesDir: ""
etcd: {external: {}}
networking: {podSubnet: 100.64.0.1/14}`
	equal(t, "our own values restated", digest(restated), digest())
	equal(t, "a per-node document", digest(joinDoc+"timeouts: {discovery: 1m}"), digest())
	equal(t, "old and new spelling", digest(oldCluster+"scheduler: {extraArgs: {v: 2}}"), digest(clusterDoc+"scheduler: {extraArgs: [{value: '2', name: v}]}"))
	for _, text := range []string{kubeletDoc + "maxPods: 1", proxyDoc + "mode: ipvs", clusterDoc + "dns: {disabled: true}"} {
		if digest(text) == digest() {
			t.Errorf("the digest ignores:\n%s", text)
		}
	}
}

func TestNodeMaskSize(t *testing.T) {
	tests := []struct {
		pods, args string
		want       [2]int
	}{
		{"10.8.0.0/16", "", [2]int{24, 64}},
		{"10.8.0.0/16", "node-cidr-mask-size: 26", [2]int{26, 64}},
		{"fd00::/104", "node-cidr-mask-size: 120", [2]int{24, 120}},
		{"10.8.0.0/16,fd00::/104", "node-cidr-mask-size: 26, node-cidr-mask-size-ipv4: 25, node-cidr-mask-size-ipv6: 116", [2]int{25, 116}},
	}
	for _, tt := range tests {
		s := settings()
		s.PodSubnet = tt.pods
		c := must(merge(s, oldCluster+"controllerManager: {extraArgs: {"+tt.args+"}}"))
		equal(t, tt.args, [2]int{c.NodeMaskSize(false), c.NodeMaskSize(true)}, tt.want)
	}
}

func TestRegistration(t *testing.T) {
	c := must(merge(settings(), initDoc+"nodeRegistration: {taints: []}"))
	if taints, set := c.Registration(true); !set || len(taints) != 0 {
		t.Errorf("an empty list gave %v, %v", taints, set)
	}
	if _, set := c.Registration(false); set {
		t.Error("the first master's taints reached other nodes")
	}
	taints, _ := must(merge(settings(), joinDoc+"nodeRegistration: {taints: [{key: a, effect: NoExecute}]}")).Registration(false)
	equal(t, "taints", taints, []corev1.Taint{{Key: "a", Effect: "NoExecute"}})
}

func TestPKIFollowsTheConfiguration(t *testing.T) {
	s := settings()
	s.KubernetesVersion, s.ServiceSubnet = "v1.37.0", "fd00:1::/112,10.96.0.0/22"
	c := must(merge(s, oldLayer(), clusterDoc+"encryptionAlgorithm: ECDSA-P384\ncaCertificateValidityPeriod: 100000h"))
	addr := netip.MustParseAddr("192.0.2.10")
	want := pki.Master{
		ClusterName: "demo", NodeName: "m", Address: addr, OtherAddresses: []netip.Addr{}, Endpoint: s.Endpoint, DNSDomain: "corp.test",
		APIServerSANs: []string{"127.0.0.1", "192.0.2.100", "api.example.com", "localhost"}, EtcdServerSANs: []string{"etcd.example.com"},
		ServiceSubnet: netip.MustParsePrefix("fd00:1::/112"), Validity: pki.DefaultValidity, Algorithm: pki.ECDSAP384, KubeletClientBoundByName: true,
	}
	if got := c.Master("m", []netip.Addr{addr}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	equal(t, "options", c.Authority(), pki.Options{Algorithm: pki.ECDSAP384, LeafValidity: pki.DefaultValidity, CAValidity: 100000 * time.Hour})
	equal(t, "bound by name in 1.34", must(Merge(settings())).Master("m", []netip.Addr{addr}).KubeletClientBoundByName, false)
}

// A misspelt path in a table would guard nothing, without any sign.
func TestTablesNameRealFields(t *testing.T) {
	s := settings()
	s.SharedKernel = true
	var paths []string
	for _, r := range slices.Concat(fixedRules(), s.rules(), domainRules("")) {
		paths = append(paths, r.path)
	}
	for path := range lateFields() {
		paths = append(paths, path)
	}
	for _, path := range paths {
		keys := strings.Split(path, ".")
		typ := goType(keys[0])
		for _, key := range keys[1:] {
			if typ.Kind() == reflect.Pointer {
				typ = typ.Elem()
			}
			if typ.Kind() == reflect.Map {
				break
			}
			if typ = jsonFields(typ)[key]; typ == nil {
				t.Fatalf("%s: there is no field %s", path, key)
			}
		}
	}
}

func TestASettingConcernsOnlyTheNodesThatReadIt(t *testing.T) {
	plain := must(merge(settings()))
	const kubeletFlag = "nodeRegistration: {kubeletExtraArgs: [{name: v, value: '2'}]}"
	for text, want := range map[string][3]bool{
		clusterDoc + "scheduler: {extraArgs: [{name: v, value: '2'}]}": {true, false, false},
		clusterDoc + "apiServer: {certSANs: [more.test]}":              {false, false, false},
		initDoc + kubeletFlag:             {true, false, false},
		joinDoc + kubeletFlag:             {false, true, false},
		kubeletDoc + "maxPods: 1":         {true, true, false},
		proxyDoc + "configSyncPeriod: 7m": {false, false, true},
	} {
		changed := must(merge(settings(), text))
		equal(t, "masters, workers and kube-proxy, for\n"+text, [3]bool{
			changed.NodeDigest(true) != plain.NodeDigest(true), changed.NodeDigest(false) != plain.NodeDigest(false), changed.ProxyDigest() != plain.ProxyDigest(),
		}, want)
	}
}

func TestAWorkersFileHasNothingOfTheControlPlane(t *testing.T) {
	config := must(merge(settings(),
		clusterDoc+"apiServer: {extraEnvs: [{name: TOKEN, value: private}]}", joinDoc+"nodeRegistration: {kubeletExtraArgs: [{name: v, value: '2'}]}"))
	golden(t, "worker", must(config.WorkerFile(Node{Name: "worker", Addresses: addresses("192.0.2.7")})))
}

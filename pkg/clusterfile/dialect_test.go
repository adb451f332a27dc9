package clusterfile

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func dialectFixtures(t *testing.T) map[string]string {
	t.Helper()
	fixtures := map[string]string{}
	for _, name := range []string{"sealos", "sealos-gen", "sealer", "sealer-old"} {
		fixtures[name] = readFile(t, "testdata/dialects/"+name+".yaml")
	}
	return fixtures
}

func withoutNotices(c *Clusterfile) *Clusterfile {
	plain := *c
	plain.notices = nil
	return &plain
}

// convert checks that the commented file is the same cluster, in our own dialect.
func convert(t *testing.T, c *Clusterfile) string {
	t.Helper()
	text, err := c.Commented()
	if err != nil {
		t.Fatal(err)
	}
	same(t, withoutNotices(c), mustLoad(t, string(text)))
	return string(text)
}

// checkMerges does what apply does with the kubeadm documents once it knows the base.
func checkMerges(t *testing.T, c *Clusterfile) {
	t.Helper()
	if _, err := kubeadm.Merge(kubeadm.Settings{
		ClusterName: c.Metadata.Name, KubernetesVersion: "v1.34.3", Endpoint: "apiserver.cluster.local:6443",
		PodSubnet: c.Spec.Network.PodSubnet, ServiceSubnet: c.Spec.Network.ServiceSubnet,
	}, c.overrides); err != nil {
		t.Error(err)
	}
}

// The golden files hold both what a file means and every notice.
func TestConvertedFiles(t *testing.T) {
	for name, text := range dialectFixtures(t) {
		t.Run(name, func(t *testing.T) {
			c := mustLoad(t, text)
			checkMerges(t, c)
			got, golden := convert(t, c), "testdata/dialects/"+name+".golden.yaml"
			if *update {
				if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			same(t, readFile(t, golden), got)
		})
	}
}

func TestCommentedKeepsOurOwnFiles(t *testing.T) {
	for _, text := range []string{minimal, readFile(t, "testdata/full.yaml"), readFile(t, "testdata/metal.yaml")} {
		convert(t, mustLoad(t, text))
	}
}

// Both take six lines, and end in the spec.
const (
	sealosFile = "apiVersion: apps.sealos.io/v1beta1\nkind: Cluster\nmetadata: {name: demo}\nspec:\n" +
		"  image: [labring/kubernetes:v1.34.3]\n  hosts: [{ips: [192.0.2.1], roles: [master]}]\n"
	sealerFile = "apiVersion: sealer.io/v2\nkind: Cluster\nmetadata: {name: demo}\nspec:\n" +
		"  image: kubernetes:v1.34.3\n  hosts: [{ips: [192.0.2.1], roles: [master]}]\n"
)

func sealosImages(images string) string {
	return strings.Replace(sealosFile, "labring/kubernetes:v1.34.3", images, 1)
}

// foreignDocument takes four lines, the last of which is the spec.
func foreignDocument(kind, name, spec string) string {
	return "---\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
}

func TestKubernetesImageNames(t *testing.T) {
	for theirs, ours := range map[string]string{
		"kubernetes:v1.31.0":                               "kubernetes:v1.31.0",
		"labring/kubernetes:1.31.10-4.3.0":                 "kubernetes:v1.31.10",
		"hub.example.com:5000/a/kubernetes-docker:v1.32.1": "kubernetes:v1.32.1",
		"labring/kubernetes-crio:v1.33.0-rc.1-amd64":       "kubernetes:v1.33.0-rc.1",
		"labring/kubernetes-dashboard:v2.7.0":              "labring/kubernetes-dashboard:v2.7.0",
		"example/k3s-notes:v1.2.3":                         "example/k3s-notes:v1.2.3",
	} {
		same(t, []string{ours}, mustLoad(t, sealosImages(theirs)).Spec.Image)
	}
}

func TestDialectMeanings(t *testing.T) {
	sealosConfig := func(name, spec string) string { return foreignDocument("Config", name, spec) }
	processed := func(steps string) string {
		return sealerFile + foreignDocument("Config", "c", `path: a, process: `+steps+`, data: "k: {a: 1}"`)
	}
	hook := func(spec string) string {
		return sealerFile + foreignDocument("Plugin", "p", "type: SHELL, data: x, "+spec)
	}
	for _, tc := range []struct{ text, notice, has, lacks string }{
		{sealosFile, "own pod network is used", "podSubnet: 100.64.0.0/10", "cni:"},
		{sealosImages("kubernetes:v1.34.3, labring/flannel:v0.25"), "brings the pod network", "cni: none", ""},
		{sealosImages("kubernetes:v1.34.3, a/b:1, a/b:1"), "listed again", "", ""},
		{sealosImages("labring/kubernetes:v1.25.0"), "apply will refuse kubernetes:v1.25.0", "", ""},
		{sealosImages("example/all-in-one:1"), "names no Kubernetes image", "example/all-in-one:1", ""},
		{sealosImages("kubernetes:v1.34.3, a/b:1") + "  command: [ls]\n", "replaces the CMD of the first application image, a/b:1", "command:\n    - ls", ""},
		{strings.Replace(sealosFile, "192.0.2.1", "127.0.0.1:22", 1), "over SSH too", "", ""},
		{sealosFile + "  command: [ls]\n", "pre-guest hook", "action: [pre-guest]", "command:"},
		{sealosFile + "  env: [LOST, A=1, A=2]\n", "with no = is not used", "A=2", "LOST"},
		{sealosFile + "  env: [SEALOS_SYS_X=1]\n", "reserved", "", "env:"},
		{sealosFile + "  env: [registryPort=5050]\n", "registryPort sets", "port: 5050", ""},
		{sealosFile + "  ssh: {paswd: hush}\n", `did you mean "passwd"?`, "", "hush"},
		{sealosFile + "  ssh: {user: a, USER: b}\n", "in another case", "user: b", ""},
		{sealosFile + sealosConfig("c", "path: a, data: one") + sealosConfig("c", "path: a, data: two"), "takes its place", "two", "data: one"},
		{sealosFile + sealosConfig("c", "path: a, match: other"), "does not list other", "", "kind: Config"},
		{sealosFile + sealosConfig("c", "path: a, strategy: marge"), `did you mean "merge"?`, `data: ""`, "strategy:"},
		{sealosFile + sealosConfig("c", "path: etc/config.toml.tmpl"), "does not read etc/config.toml.tmpl", "", ""},
		{sealosFile + foreignDocument("Plugin", "p", ""), `kind "Plugin" is not used`, "", "kind: Plugin"},
		{sealosFile + "---\napiVersion: slipway/v1\n" + foreignDocument("Plugin", "p", "action: pre-guest, data: x")[4:], "", "kind: Plugin", ""},
		{sealosFile + "---\n" + strings.Replace(sealosFile, "demo", "later", 1), "the one on line 1 counts", "name: demo", ""},
		{sealerFile + "---\n" + strings.Replace(sealerFile, "demo", "later", 1), "the one on line 8 counts", "name: later", ""},
		{sealosFile + "---\nkind: InitConfiguration\nnodeRegistration: {taints: []}\n", "is read as kubeadm.k8s.io/v1beta3", "taints: []", ""},
		{sealosFile + "---\nkind: InitConfiguration\nlocalAPIEndpoint: {bindPort: 8443}\n", "bindPort: is not used", "", "8443"},
		{sealosFile + "---\nkind: ClusterConfiguration\netcd: {local: {dataDir: /e}, external: {endpoints: ['http://192.0.2.5:2379']}}\n", "external etcd", "external:", "dataDir"},
		{sealerFile + "  env: [PodCIDR=10.1.0.0/16]\n---\nkind: ClusterConfiguration\nnetworking: {podSubnet: 10.2.0.0/16}\n", "10.1.0.0/16 is not used", "podSubnet: 10.2.0.0/16", ""},
		{sealerFile + "  env: ['A=b;c']\n", "do not make a list", "A=b;c", ""},
		{sealerFile + "  containerRuntime: {type: docker}\n", "cri-dockerd", "type: docker", ""},
		{sealerFile + "  registry: {localRegistry: {domain: sea.hub, port: 5050}}\n", "domain: is not used", "port: 5050", "sea.hub"},
		{strings.Split(sealerFile, "  hosts")[0] + "  provider: CONTAINER\n  masters: {count: 3, cpu: 2, memory: 4}\n", "are containers", "memory: 4Gi", ""},
		{processed("toJson"), "carried out", `{"k":{"a":1}}`, ""},
		{processed("toJson|toBase64"), "carried out", "eyJrIjp7ImEiOjF9fQ==", ""},
		{processed("value|toJson|toBase64"), "carried out", "k: eyJhIjoxfQ==", ""},
		{hook("action: pre-init-host"), "an empty scope matches no host", "", "kind: Plugin"},
		{hook("action: rollback"), "no such step", "", "kind: Plugin"},
		{hook("action: pre-install, scope: node"), "runs on one master", "action: [pre-install]", "scope: ["},
		{hook("action: PostJoin, true: master0"), "also on the hosts that the cluster starts with", "scope: [192.0.2.1]", ""},
		{sealerFile + foreignDocument("Plugin", "ETCD", ""), "no backup", "", "kind: Plugin"},
	} {
		t.Run(tc.notice, func(t *testing.T) {
			c := mustLoad(t, tc.text)
			notices := strings.Join(c.Notices(), "\n")
			converted := convert(t, c)
			_, body, _ := strings.Cut(converted, "\napiVersion: ")
			if !strings.Contains(notices, tc.notice) || !strings.Contains(body, tc.has) ||
				tc.lacks != "" && strings.Contains(body, tc.lacks) || strings.Contains(notices, "hush") {
				t.Errorf("want a notice with %q, and a file with %q and without %q:\n%s", tc.notice, tc.has, tc.lacks, converted)
			}
		})
	}
}

func TestRefusedDialects(t *testing.T) {
	noHosts := func(file string) string { return strings.Split(file, "  hosts")[0] }
	plugin := func(spec string) string { return sealerFile + foreignDocument("Plugin", "p", spec) }
	checkRefusals(t, []refusal{
		{noHosts(sealerFile), 5, "there are no hosts"},
		{noHosts(sealerFile) + "  provider: ALI_CLOUD\n  masters: {count: 1}\n", 6, "set provider to BAREMETAL"},
		{sealosImages("labring/k3s:v1.31.0"), 5, "is k3s"},
		{sealosImages("sealerio/kubernetes:v1.31.0-k0s.0"), 5, "is k0s"},
		{sealosImages("labring/kubernetes:latest"), 5, "all three numbers"},
		{sealosImages("kubernetes:v1.31.0, kubernetes:v1.32.0"), 5, "one Kubernetes image"},
		{sealosFile + strings.Repeat("---\nkind: Config\n", 1000), 2006, "limit of 1000 documents"},
		{strings.Replace(sealosFile, "Cluster", "cluster", 1), 2, `pass over the kind "cluster"`},
		{sealerFile + foreignDocument("Plugin.", "p", ""), 8, `pass over the kind "Plugin."`},
		{strings.Replace(sealosFile, "demo", "Café", 1), 3, "lower-case letters"},
		{sealosFile + "  ssh: {passwd: a,b}\n", 7, "a value that has a comma in quotes"},
		{sealosFile + "  ssh: root\n", 7, "must hold fields"},
		{sealosFile + "  ssh:\n    port: 99999\n", 8, "spec.ssh.port"},
		{strings.Replace(sealosFile, "192.0.2.1", "192.0.2.300", 1), 6, "is not an address"},
		{strings.Replace(sealosFile, "master", "node", 1), 6, "there is no master"},
		{sealosFile + "---\nkind: KubeletConfiguration\nMaxPods: many\n", 9, "KubeletConfiguration.maxPods: must be a whole number"},
		{sealosFile + foreignDocument("Config", "c", "path: ../a"), 10, "must stay inside the image"},
		{"apiVersion: apps.sealos.io/v1beta1\nkind: Config\n", 1, "no Cluster"},
		{sealerFile + "  ssh: {passwd: abc, encrypted: true}\n", 7, "only sealer can decrypt"},
		{sealerFile + "  env: {a: b}\n", 7, "a list of NAME=value"},
		{sealerFile + "  registry: {externalRegistry: {port: 1}}\n", 7, "domain: is required"},
		{sealerFile + foreignDocument("Config", "c", "path: a, data: b, process: toXml"), 10, "unknown step"},
		{plugin("type: SHELL, action: post-instal, data: x"), 10, `did you mean "post-install"?`},
		{plugin("type: MINE"), 10, "write it as type: SHELL"},
		{plugin("type: LABEL, data: ssd=true"), 10, "each line must be an address"},
		{plugin("type: TAINT, data: '192.0.2.1 a:Never'"), 10, "unknown effect"},
	})
}

func TestAKeyGivenAsTextIsUsedAndNeverRecorded(t *testing.T) {
	c, err := Load(strings.NewReader(sealosFile+"  ssh: {pkData: TEXT-OF-A-KEY}\n"), LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	redacted, err := c.Redacted()
	if err != nil || c.Hosts()[0].SSH.PKData != "TEXT-OF-A-KEY" || strings.Contains(string(redacted), "TEXT-OF-A-KEY") {
		t.Errorf("got %+v, recorded as %s (%v)", c.Hosts()[0].SSH, redacted, err)
	}
}

package clusterfile

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// document takes five lines, the last of them its spec.
func document(kind, name, spec string) string {
	return "---\napiVersion: slipway/v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: " + spec + "\n"
}

// withConfig and withPlugin put a spec on line 11.
func withConfig(fields string) string { return minimal + document(kindConfig, "c", "{"+fields+"}") }

func withPlugin(fields string) string { return minimal + document(kindPlugin, "p", "{"+fields+"}") }

func withFile(fields string) string { return withSpec("files: [{from: a, " + fields + "}]") }

func withScope(scope string) string { return withFile("to: /a, scope: " + scope) }

func TestApplicationFields(t *testing.T) {
	c := mustLoad(t, readFile(t, "testdata/full.yaml"))
	same(t, []Secret{{Name: "TOKEN"}, {Name: "DB_PASSWORD", FromEnv: "SHOP_DB_PASSWORD"}, {Name: "LICENCE", FromFile: "/run/secrets/licence"}}, c.Spec.SecretEnv)
	same(t, []string{"kubectl apply -f manifests"}, c.Spec.Command)
	same(t, []File{
		{From: "/srv/motd", To: "/etc/motd"},
		{"/srv/certs", "/etc/shop/", 0o640, Scope{"master", "192.0.2.10-192.0.2.11", "gpu=no"}},
	}, c.Spec.Files)
	same(t, ClusterRegistry{Port: 5050}, c.Spec.ClusterRegistry)
	same(t, StorageNone, c.Spec.Storage)
	same(t, RuntimeDocker, c.Spec.ContainerRuntime.Type)
	same(t, "/var/lib/docker", c.Spec.ContainerRuntime.DataRoot)
	same(t, []string{"--log-level=warn"}, c.Spec.ContainerRuntime.DockerArgs)
	same(t, []Config{{APIVersion, "Config", DocumentMetadata{"values"}, ConfigSpec{
		Path: "charts/web/values.yaml", Match: c.Spec.Image[1], Strategy: StrategyMerge, Data: "replicas: 3\ngreeting: Grüße\n",
	}}}, c.Configs)
	same(t, []Plugin{{APIVersion, "Plugin", DocumentMetadata{"folders"}, PluginSpec{
		[]Action{PreInitHost, PostCleanHost}, Scope{"node"}, "mkdir -p /srv/shop\necho \"$GREETING\" >/srv/shop/greeting\n",
	}}}, c.Plugins)
}

func TestDocumentsComeInAnyOrder(t *testing.T) {
	c := mustLoad(t, document(kindConfig, "z", "{path: z, data: z}")+document(kindPlugin, "a", "{action: pre-guest, data: x}")+
		"---\n"+minimal+document(kindConfig, "a", `{path: ./etc//a, data: "", match: "docker.io/library/kubernetes:v1.34.3"}`))
	same(t, ConfigSpec{Path: "z", Strategy: StrategyOverride, Data: "z"}, c.Configs[0].Spec)
	same(t, ConfigSpec{Path: "etc/a", Match: "kubernetes:v1.34.3", Strategy: StrategyOverride}, c.Configs[1].Spec)
	same(t, "a", c.Plugins[0].Metadata.Name)
}

func TestAConfigMatchesAnImageWithoutItsTag(t *testing.T) {
	for _, name := range []string{"kubernetes", "docker.io/library/kubernetes"} {
		same(t, "kubernetes:v1.34.3", mustLoad(t, withConfig("path: a, data: b, match: "+name)).Configs[0].Spec.Match)
	}
}

func TestConfigDigest(t *testing.T) {
	c := mustLoad(t, withConfig("path: a, data: abc"))
	const want = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	recorded := reload(t, reload(t, c)).Configs[0].Spec
	same(t, []string{want, want, ""}, []string{c.Configs[0].Spec.Digest(), recorded.Digest(), recorded.Data})
	same(t, "abc", c.Configs[0].Spec.Data)
}

func TestSpellingsOfHooks(t *testing.T) {
	spec := mustLoad(t, withPlugin("type: Shell, data: x, scope: master | node, action: [pre-uninstall|post-scale-up, pre-reset]")).Plugins[0].Spec
	same(t, PluginSpec{[]Action{PreReset, PostScaleUp}, Scope{"master", "node"}, "x"}, spec)
}

func TestSpellingsOfFiles(t *testing.T) {
	for _, mode := range []string{"0644", "644", `"0644"`, "0o644", "'644'"} {
		same(t, 0o644, mustLoad(t, withFile("to: /a, mode: "+mode)).Spec.Files[0].Mode)
	}
	for to, want := range map[string]string{"/": "/", "/etc//a": "/etc/a", "/etc/./a//": "/etc/a/", "/etc/.": "/etc/", "/a b": "/a b"} {
		same(t, want, mustLoad(t, withFile("to: "+to)).Spec.Files[0].To)
	}
	dir := t.TempDir()
	c, err := Load(strings.NewReader(withSpec("files: [{from: absent, to: /a}]", "secretEnv: [{name: A, fromFile: absent}]")), LoadOptions{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	same(t, filepath.Join(dir, "absent"), c.Spec.Files[0].From)
	same(t, filepath.Join(dir, "absent"), c.Spec.SecretEnv[0].FromFile)
}

func TestExternalRegistry(t *testing.T) {
	for fields, want := range map[string]string{
		"external: Harbor.Example.com/team/apps/": "harbor.example.com/team/apps",
		`external: "harbor:8443", port: 8443`:     "harbor:8443",
		`external: "[2001:DB8::1]:5000/a"`:        "[2001:db8::1]:5000/a",
	} {
		c := mustLoad(t, withSpec("clusterRegistry: {"+fields+"}"))
		same(t, want, c.Spec.ClusterRegistry.External)
		same(t, c, reload(t, c))
	}
}

func TestCRISocketFollowsTheRuntime(t *testing.T) {
	const socket = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration: {criSocket: unix:///run/containerd/containerd.sock}\n"
	mustLoad(t, minimal+socket)
	checkRefusals(t, []refusal{{withSpec("containerRuntime: {type: docker}") + socket, 11, "cri-dockerd"}})
}

func TestConfigPathsStayInside(t *testing.T) {
	pieces := []string{"a", "b.yaml", "/", "/", ".", "..", `\`, " "}
	random := rand.New(rand.NewPCG(5, 6))
	accepted := 0
	for range 2000 {
		var spec ConfigSpec
		for range random.IntN(7) {
			spec.Path += pieces[random.IntN(len(pieces))]
		}
		given, r := spec.Path, newReport("")
		if spec.validatePath("path", r); r.err() != nil {
			continue
		}
		accepted++
		if !filepath.IsLocal(spec.Path) || spec.Path == "." || path.Clean(spec.Path) != spec.Path {
			t.Errorf("%q became %q", given, spec.Path)
		}
	}
	if accepted == 0 {
		t.Error("no path was accepted")
	}
}

func TestEveryModeComesBack(t *testing.T) {
	for want := FileMode(1); want <= 0o777; want++ {
		var got FileMode
		if err := got.parse(want.String()); err != nil || got != want {
			t.Errorf("%v became %v, %v", want, got, err)
		}
	}
}

func TestScopeIncludes(t *testing.T) {
	host := Host{
		Address: "192.0.2.11", Port: 2222, Roles: []Role{RoleNode}, Labels: map[string]string{"tier": "web"},
		NodeIPs: []netip.Addr{netip.MustParseAddr("198.51.100.1")},
	}
	for scope, want := range map[string]bool{
		"[]": true, "worker": true, "master": false, "master|node": true,
		"Web-1": true, "web-2": false, "node1": false, "master-a": false, "docker": false,
		"192.0.2.11": true, "192.0.2.10-192.0.2.12": true, "192.0.2.12": false, "198.51.100.1": true,
		"192.0.2.11:2222": true, "192.0.2.11:22": false,
		"tier=web": true, "tier=db": false, "zone=": false,
		"node-role.kubernetes.io/worker=": true, "node-role.kubernetes.io/master=": false,
	} {
		if got := mustLoad(t, withScope(scope)).Spec.Files[0].Scope.Includes(host, "web-1"); got != want {
			t.Errorf("%s: got %v", scope, got)
		}
	}
	named := withGroups("{roles: [node], container: {hostname: code}}") + "  files: [{from: a, to: /a, scope: code}]\n"
	same(t, Scope{"code"}, mustLoad(t, named).Spec.Files[0].Scope)
}

func TestRefusedConfigsAndPlugins(t *testing.T) {
	config, hook := "path: a, data: b", "action: pre-guest, data: b"
	checkRefusals(t, []refusal{
		{withConfig(config) + document(kindConfig, "c", "{"+config+"}"), 15, `Config[1].metadata.name: the name "c" is used twice (see line 10)`},
		{withPlugin(hook) + document(kindPlugin, "p", "{"+hook+"}"), 15, `Plugin[1].metadata.name: the name "p" is used twice`},
		{minimal + document(kindConfig, `""`, "{"+config+"}"), 10, "name: must not be empty"},
		{minimal + document(kindConfig, `"a\nb"`, "{"+config+"}"), 10, "must be one line"},
		{minimal + document(kindConfig, "c", ""), 11, "spec: must not be empty"},
		{strings.Replace(withConfig(config), "kind: Config\n", "", 1), 8, "Config[0].kind: is required"},
		{strings.Replace(withPlugin(hook), "v1\nkind: Plugin", "v2\nkind: Plugin", 1), 8, "this Slipway reads slipway/v1"},
		{withConfig("path: a"), 11, "data: is required"},
		{withConfig("path: a, dtaa: b"), 11, `did you mean "data"?`},
		{withConfig("path: a, data: {b: c}"), 11, "write data: |"},
		{withConfig("path: a/../../b, data: b"), 11, "must stay inside the image"},
		{withConfig("path: /, data: b"), 11, `"/" must name a file`},
		{withConfig("path: etc/, data: b"), 11, `"etc/" must name a file`},
		{withConfig(`path: etc\a, data: b`), 11, "with / between folders"},
		{withConfig(config + ", strategy: mrege"), 11, `did you mean "merge"?`},
		{withConfig(config + ", match: kubernetes:v1.34.2"), 11, `did you mean "kubernetes:v1.34.3"?`},
		{withConfig(config + ", match: shop*"), 11, "not an image reference"},
		{withConfig(config + ", dataDigest: sha256:0"), 11, "now that there is data"},
		{withConfig("path: a, dataDigest: sha256:0"), 11, "64 hexadecimal digits"},
		{withConfig(`path: a, strategy: merge, data: "- a"`), 11, "for other text use override"},
		{withConfig(`path: a, strategy: merge, data: "a: 1\n---\nb: 2"`), 11, "must be one YAML map"},
		{withConfig(`path: a, strategy: merge, data: "a: ["`), 11, "is not valid YAML"},
		{withConfig(`path: a, strategy: merge, data: "a: 1\na: 2"`), 11, "each key once"},
		{withPlugin("data: b"), 11, "action: is required"},
		{withPlugin("action: [], data: b"), 11, "action: must not be empty"},
		{withPlugin("action: pre-guest|PostInstall, data: b"), 11, `did you mean "post-install"?`},
		{withPlugin("action: rollback, data: b"), 11, `unknown action "rollback"; use one of`},
		{withPlugin("action: pre-guest, data: ' '"), 11, "data: must not be empty"},
		{withPlugin("action: pre-guest, data: " + strings.Repeat("x", maxHookBytes+1)), 11, "limit of 256 KiB"},
		{withPlugin(hook + ", type: LABEL"), 11, "the only type is SHELL"},
		{withPlugin(hook + ", scope: mastr"), 11, `Plugin[0].spec.scope[0]: unknown role "mastr"; did you mean "master"?`},
	})
}

func TestRefusedApplicationFields(t *testing.T) {
	registry := func(fields string) string { return withSpec("clusterRegistry: {" + fields + "}") }
	checkRefusals(t, []refusal{
		{withScope("workers"), 7, `did you mean "worker"?`},
		{withScope("Master"), 7, `unknown role "Master"`},
		{withScope("ndoe"), 7, `did you mean "node"?`},
		{withScope("controlplane"), 7, `did you mean "control-plane"?`},
		{withScope("all"), 7, "for every node write"},
		{withScope("master|"), 7, "is empty"},
		{withScope(`"master,node"`), 7, "write several as a list"},
		{withScope("192.0.2.10-12"), 7, "a whole address"},
		{withScope("192.0.2.0/24"), 7, "is not an address"},
		{withScope("tier==web"), 7, `the value "=web"`},
		{withFile("to: etc/a"), 7, `"etc/a" must be an absolute path`},
		{withFile(`to: "/a\nb"`), 7, `"/a\nb" must be an absolute path`},
		{withFile("to: /a/../b"), 7, "without .."},
		{withFile("to: /a, mode: 0"), 7, `"0" is not a mode`},
		{withFile("to: /a, mode: 4755"), 7, `"4755" is not a mode`},
		{withFile("to: /a, mode: 0689"), 7, `"0689" is not a mode`},
		{withFile("to: /a, mode: u+x"), 7, `"u+x" is not a mode`},
		{withSpec(`files: [{from: "", to: /a}]`), 7, "from: must not be empty"},
		{withSpec("secretEnv: [A=b]"), 7, "must hold fields"},
		{withSpec("secretEnv: [{name: A=b}]"), 7, "must be letters, digits and _"},
		{withSpec("secretEnv: [{name: SLIPWAY_A}]"), 7, "Slipway's own"},
		{withSpec("secretEnv: [{name: A}, {name: A}]"), 7, "A is listed twice"},
		{withSpec("secretEnv: [{name: A}]", "env: [A=b]"), 7, "A is also in spec.env (see line 8)"},
		{withGroups("{roles: [node], container: {}, env: [A=b]}") + "  secretEnv: [{name: A}]", 9, "also in spec.hosts[1].env"},
		{withSpec("secretEnv: [{name: A, fromEnv: $B}]"), 7, "without $"},
		{withSpec("secretEnv: [{name: A, fromEnv: B, fromFile: c}]"), 7, "only one of fromEnv and fromFile"},
		{withSpec(`command: [a, ""]`), 7, "command[1]: is empty"},
		{withSpec("storage: lokal"), 7, `did you mean "local"?`},
		{withGroups("{roles: [node], container: {}, gpu: amd}"), 8, `unknown GPU "amd"; use one of nvidia`},
		{withSpec("containerRuntime: {type: crio, dockerArgs: [--debug]}"), 7, `unknown runtime "crio"`},
		{withSpec("containerRuntime: {dockerArgs: [--debug]}"), 7, "or set type: docker"},
		{withSpec("containerRuntime: {type: docker, dockerArgs: [debug]}"), 7, "one argument for dockerd"},
		{withSpec("containerRuntime: {type: docker, config: a = 1}"), 7, "is for containerd"},
		{withSpec("containerRuntime: {dataRoot: /var/lib/docker}"), 7, "belongs to the system"},
		{registry("port: 6443"), 7, "taken by the Kubernetes API"},
		{registry("port: 30500"), 7, "taken by NodePort services"},
		{registry("external: https://r.example.com"), 7, "no scheme"},
		{registry("external: r.example.com/a:1"), 7, "login or tag"},
		{registry("external: harbor/a"), 7, "needs a domain or a port"},
		{registry("external: r.example.com, port: 5000"), 7, "write the port in external"},
	})
}

// The other dialects fill the types themselves.
func TestTypedValuesAreChecked(t *testing.T) {
	c := mustLoad(t, minimal)
	c.Spec.Storage = "nfs"
	c.Spec.Files = []File{{From: "a", To: "/a", Mode: 0o4755}}
	c.Configs = []Config{{Metadata: DocumentMetadata{"c"}, Spec: ConfigSpec{Path: "a", Strategy: "patch"}}}
	c.Plugins = []Plugin{{Metadata: DocumentMetadata{"p"}, Spec: PluginSpec{Action: []Action{"never"}, Data: "x"}}}
	r := newReport("")
	c.complete("", r)
	var paths []string
	for _, p := range r.problems {
		paths = append(paths, p.Path)
	}
	same(t, []string{"spec.storage", "spec.files[0].mode", "Config[0].spec.strategy", "Plugin[0].spec.action[0]"}, paths)
}

func TestSecrets(t *testing.T) {
	dir := t.TempDir()
	fromFile := func(name, content string) Secret {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return Secret{Name: name, FromFile: filepath.Join(dir, name)}
	}
	t.Setenv("SHOP_A", "hunter2 \n")
	t.Setenv("SHOP_EMPTY", "")
	t.Setenv("SHOP_HUGE", strings.Repeat("hunter2", 10_000))

	c := &Clusterfile{Spec: Spec{SecretEnv: []Secret{{Name: "SHOP_A"}, {Name: "B", FromEnv: "SHOP_A"}, fromFile("C", "\uFEFFone\ntwo\r\n")}}}
	got, err := c.Secrets()
	if err != nil {
		t.Fatal(err)
	}
	same(t, Env{"SHOP_A": "hunter2 \n", "B": "hunter2 \n", "C": "one\ntwo"}, got)

	c.Spec.SecretEnv = []Secret{
		{Name: "SHOP_A"}, {Name: "D", FromEnv: "SHOP_UNSET"}, {Name: "SHOP_EMPTY"}, {Name: "SHOP_HUGE"},
		{Name: "E", FromFile: filepath.Join(dir, "absent")}, fromFile("F", "hunter2\x00"), fromFile("G", strings.Repeat("hunter2", 10_000)),
	}
	got, err = c.Secrets()
	message := fmt.Sprint(err)
	if got != nil || strings.Contains(message, "hunter2") {
		t.Errorf("got %v, %.200s", got, message)
	}
	for _, want := range []string{
		"D: the variable SHOP_UNSET is not set", "SHOP_EMPTY is not set or is empty", "SHOP_HUGE is larger than the limit",
		"secretEnv E: open", "F is not plain text", "G is larger than the limit of 64 KiB",
	} {
		if !strings.Contains(message, want) {
			t.Errorf("no %q in:\n%s", want, message)
		}
	}
}

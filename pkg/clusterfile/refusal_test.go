package clusterfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func problemsOf(t *testing.T, text string) []Problem {
	t.Helper()
	c, err := Load(strings.NewReader(text), LoadOptions{})
	refusal, ok := errors.AsType[*Error](err)
	if !ok || c != nil {
		t.Fatalf("got %v, want an *Error, for:\n%.2000s", err, text)
	}
	return refusal.Problems
}

type refusal struct {
	text string
	line int
	want string
}

// checkRefusals expects exactly one problem each: a fault must not bring others in its wake.
func checkRefusals(t *testing.T, cases []refusal) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.want, func(t *testing.T) {
			problems := problemsOf(t, tc.text)
			if len(problems) != 1 || problems[0].Line != tc.line || !strings.Contains(problems[0].String(), tc.want) {
				t.Errorf("want %q on line %d, got:\n%v\nfor:\n%.2000s", tc.want, tc.line, &Error{Problems: problems}, tc.text)
			}
		})
	}
}

func edited(from, to string) string { return strings.Replace(minimal, from, to, 1) }

func TestRefusedText(t *testing.T) {
	checkRefusals(t, []refusal{
		{edited("  hosts", "\thosts"), 6, "a tab in its indentation"},
		{edited("  image", "\timage"), 5, "a tab in its indentation"},
		{edited("  hosts", "\u00A0\u00A0hosts"), 6, "non-breaking space"},
		{edited("kind: ", "kind:\u00A0"), 2, "non-breaking space"},
		{edited("demo", "de\u200Bmo"), 3, "invisible character"},
		{edited("demo", "“demo”"), 3, "smart quote"},
		{withSpec("ssh:", "  passwd: ‘abc’"), 8, "smart quote"},
		{withSpec("env:", "  – A=b"), 8, "typographic dash"},
		{edited("kind: ", "kind："), 2, "full-width colon"},
		{withSpec("image: other"), 7, `duplicate key "image" (see line 5)`},
		{minimal + "# caf\xe9\n", 7, "not UTF-8"},
		{"a\x00p\x00", 1, "not UTF-8"},
		{"\xff\xfea", 0, "half a character"},
		{"\xff\xfe\x00\xd8a\x00", 0, "half a character"},
		{byteOrderMark + minimal + "# caf\xe9\n", 7, "not UTF-8"},
		{withSpec("ssh:", "    user: a", "  port: 22"), 9, "not valid YAML"},
		{withSpec("env: [A=b", "pki: {}"), 7, "not valid YAML"},
		{edited("demo", "{{ .name }}"), 3, "template"},
		{withSpec("{{- if .x }}"), 7, "a template only if"},
		{"```yaml\n" + minimal + "```\n", 1, "Markdown code fence"},
		{edited("apiVersion: ", "apiVersion:\u00A0"), 1, "non-breaking space"},
		{withSpec("<<: text"), 7, "merges only mappings"},
		{minimal + "<<<<<<< HEAD\n", 7, "merge conflict"},
	})
}

func TestRefusedDocuments(t *testing.T) {
	checkRefusals(t, []refusal{
		{"", 1, "no Cluster document"},
		{"# nothing\n---\n", 1, "no Cluster document"},
		{"- a\n", 1, "a document must hold fields"},
		{edited("Cluster", "cluster"), 2, `unknown kind "cluster"; did you mean "Cluster"?`},
		{edited("kind:", "Kind:"), 2, `unknown field "Kind"; did you mean "kind"?`},
		{edited("kind: Cluster\n", ""), 1, "kind: is required"},
		{edited("apiVersion: slipway/v1\n", ""), 1, "apiVersion: is required"},
		{edited("slipway/v1", "slipway/v2") + "future: 1\n", 1, "upgrade Slipway"},
		{minimal + "---\n" + minimal, 9, "a second Cluster document (see line 2)"},
		{minimal + "---\napiVersion: slipway/v1\nkind: Plugn\n", 9, `unknown kind "Plugn"; did you mean "Plugin"?`},
		{minimal + "---\napiVersion: slipway/v1\nkind: Application\n", 9, `unknown kind "Application"; use one of`},
		{minimal + "---\nkind: KubeletConfig\n", 8, `did you mean "KubeletConfiguration"?`},
		{minimal + "---\nmaxPods: 1\n", 8, "kind: is required"},
	})
}

func TestRefusedSpec(t *testing.T) {
	checkRefusals(t, []refusal{
		{edited("metadata: {name: demo}\n", ""), 1, "metadata.name: is required"},
		{edited("demo", "My_Cluster"), 3, "lower-case"},
		{edited("demo", strings.Repeat("a", 41)), 3, "at most 40"},
		{head, 4, "spec: must not be empty"},
		{edited("image", "images"), 5, `did you mean "image"?`},
		{edited("kubernetes:", "Kubernetes:"), 5, "not an image reference"},
		{edited("kubernetes:v1.34.3", "[a, a:latest]"), 5, "listed twice"},
		{withSpec("env: {A: b}"), 7, "a list of NAME=value"},
		{withSpec("env: [A=b,c]"), 7, "env[1]: must be NAME=value"},
		{withSpec("env: [A = b]"), 7, "the name before ="},
		{withSpec("env:", "- A=b: c"), 8, "put it in quotes"},
		{withSpec("ssh: {port: 65536}"), 7, "not a port"},
		{withSpec("ssh: {user: -oops}"), 7, "not a login name"},
		{withSpec("ssh: {passwd: a, passwdEnv: B}"), 7, "only one of"},
		{withSpec("ssh: {passwdEnv: $B}"), 7, "without $"},
		{withSpec("network: {cni: bultin}"), 7, `did you mean "builtin"?`},
		{withSpec("network: {podSubnet: 10.244.1.0/16}"), 7, "did you mean 10.244.0.0/16?"},
		{withSpec("network: {podSubnet: 10.244.0.0/16,fd00::/56}"), 7, "has a comma in quotes"},
		{withSpec(`network: {podSubnet: "10.1.0.0/16,10.2.0.0/16"}`), 7, "an IPv4 and an IPv6 one"},
		{withSpec("network: {podSubnet: fd00::/56}"), 7, "IP families"},
		{withSpec("network: {podSubnet: 10.96.0.0/16}"), 7, "spec.network.serviceSubnet (10.96.0.0/22) overlaps"},
		{withSpec("api: {vip: 10.103.97.2}", "network: {serviceSubnet: 10.96.0.0/12}"), 7, "spec.api.vip (10.103.97.2) overlaps"},
		{withSpec("api: {vip: 100.64.0.1}"), 7, "overlaps spec.network.podSubnet"},
		{withSpec("api: {vip: 127.0.0.2}"), 7, "pods can reach"},
		{withSpec("api: {listenAddress: localhost}"), 7, "not an IP address"},
		{withSpec(`api: {certSANs: ["a.example.com:6443"]}`), 7, "scheme or port"},
		{withSpec("pki: {validity: 5}"), 7, "43800h or 1825d"},
		{withSpec("pki: {validity: 60m0d}"), 7, "is not a time"},
		{withSpec("pki: {validity: 213504d}"), 7, "to 36500d"},
		{withSpec("engine: {subnet: 100.64.1.0/24}"), 7, "spec.engine.subnet (100.64.1.0/24) overlaps"},
		{withSpec("engine: {maxParallelDownloads: 0}"), 7, "at least 1"},
		{withSpec("engine: {cache: maybe}"), 7, "neither true nor false"},
		{withSpec(`engine: {plainHTTP: ["http://r.example.com"]}`), 7, "no scheme"},
		{withSpec("engine: {build: {aptMirror: m.example.com}}"), 7, "must be a URL"},
	})
}

func TestRefusedHosts(t *testing.T) {
	checkRefusals(t, []refusal{
		{head + "  image: a\n", 4, "spec.hosts: is required"},
		{head + "  image: a\n  hosts: []\n", 6, "no hosts"},
		{edited("master", "node"), 6, "no master"},
		{edited("container: {}", "container: {count: 0}"), 6, "no master"},
		{edited("[master]", "[]"), 6, "roles: must not be empty"},
		{edited("[master]", "master"), 6, "must be a list"},
		{edited("roles", "role"), 6, `did you mean "roles"?`},
		{edited("master", "etcd"), 6, "use one of master, node"},
		{edited("container", "contianer"), 6, `did you mean "container"?`},
		{withGroups(""), 8, "is empty"},
		{withGroups("{roles: [node]}"), 8, "has no hosts"},
		{withGroups("{roles: [node], ips: [a], container: {}}"), 8, "both ips and container"},
		{withGroups("{roles: [node], ips: [a], labels: {a b: c}}"), 8, `the key "a b"`},
		{withGroups("{roles: [node], ips: [a], labels: {a.b/c: d/e}}"), 8, `the value "d/e"`},
		{withGroups("{roles: [node], ips: [a], taints: [a=b]}"), 8, "has no effect"},
		{withGroups("{roles: [node], ips: [a], taints: [a:noschedule]}"), 8, `did you mean "NoSchedule"?`},
		{withGroups("{roles: [node], ips: [a], taints: [a=1:NoExecute, a=2:NoExecute]}"), 8, "already has a taint"},

		{withIPs("192.0.2.300"), 8, "is not an address"},
		{withIPs("192.0.2.010"), 8, "is not an address"},
		{withIPs("192.0.2.0/24"), 8, "is not an address"},
		{withIPs("root@192.0.2.1"), 8, "is not an address"},
		{withIPs("0.0.0.0"), 8, "cannot be the address"},
		{withIPs("192.0.2.1:0"), 8, "not a port"},
		{withIPs("192.0.2.1-9"), 8, "a whole address"},
		{withIPs("192.0.2.1-2001:db8::1"), 8, "same family"},
		{withIPs("192.0.2.9-192.0.2.1"), 8, "backwards"},
		{withIPs("100.64.0.9"), 8, "overlaps spec.network.podSubnet"},
		{withIPs("192.0.2.1, 192.0.2.1:22"), 8, "duplicate address 192.0.2.1:22"},
		{withIPs("A.example.com, a.example.com."), 8, "duplicate address a.example.com:22"},
		{withIPs(`"2001:db8::1", "[2001:DB8:0::1]:22"`), 8, "duplicate address [2001:db8::1]:22"},
		{withGroups("{roles: [node], ips: [192.0.2.1-192.0.2.9]}", "{roles: [node], ips: [192.0.2.8-192.0.2.20]}"), 9, "192.0.2.8:22 (see line 8)"},

		{withContainer("count: -1"), 8, "whole number"},
		{withContainer("count: 99999999999999999999"), 8, "too large"},
		{withContainer("cpus: 0"), 8, "number of processors"},
		{withContainer("cpus: 1e-999999999"), 8, "number of processors"},
		{withContainer("memory: 2"), 8, "at least 128Mi"},
		{withContainer("memory: 512m"), 8, "not an amount of memory"},
		{withContainer("memory: 2GB"), 8, "not an amount of memory"},
		{withContainer("memory: 9999999999999999Ti"), 8, "not an amount of memory"},
		{withContainer("hostname: web.example.com"), 8, "goes in fqdn"},
		{withContainer("hostname: demo-master-1"), 8, "used twice (see line 7)"},
		{withContainer("count: 2, hostname: " + strings.Repeat("a", 62)), 8, "longer than 63"},
		{withContainer("fqdn: web"), 8, "not a full DNS name"},
		{withContainer("network: lan"), 8, "the same network"},
		{edited("container: {}", "container: {network: host}"), 6, "addresses of their own"},
		{edited("container: {}", "container: {network: lan}") + "  engine: {subnet: 172.30.0.0/24}\n", 6, "its own subnet"},
		{withContainer("ports: [80]"), 8, "must be [ip:]host:container"},
		{withContainer("ports: [80:80/tpc]"), 8, `did you mean "tcp"?`},
		{withContainer("ports: [80:80, 0.0.0.0:80:81, 80:80/udp]"), 8, "80/tcp is published twice"},
		{withContainer("ports: [0.0.0.0:81:80, 81:81, '[::]:81:80']"), 8, "81/tcp is published twice"},
		{withContainer("ports: [6443:80]") + "  api: {port: 6443}\n", 8, "published twice (see line 9)"},
		{withContainer("mounts: [/a]"), 8, "must be host:container"},
		{withContainer("mounts: [/a:/b:readonly]"), 8, "must be host:container"},
		{withContainer("mounts: [/a:/b:/c]"), 8, "must be host:container"},
		{withContainer("mounts: [C:/data]"), 8, "one Windows path"},
		{withContainer("mounts: [/a:/]"), 8, "hide the whole node"},
		{withContainer("mounts: [$HOME/a:/a]"), 8, "not expanded"},
		{withContainer("mounts: [/a:/x, /b:/x/]"), 8, "mounted twice"},
	})
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	var ranges []string
	for i := range 6 {
		ranges = append(ranges, fmt.Sprintf("10.%d.0.0-10.%d.3.255", i, i))
	}
	checkRefusals(t, []refusal{
		{minimal + strings.Repeat("#", maxFileBytes), 0, "limit of 1 MiB"},
		{bomb, 6, "limit of 200000 values"},
		{"a: &a " + strings.Repeat("x", 1<<19) + "\nb: [" + strings.Repeat("*a, ", 9) + "]", 2, "4 MiB"},
		{withSpec("env: &a [*a]"), 7, "contains itself"},
		{withSpec("ssh: &a {<<: *a}"), 7, "contains itself"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), 1, "more than 64 deep"},
		{strings.Repeat("[", 20000), 1, "more than 64 deep"},
		{withIPs("10.0.0.0-10.0.4.0"), 8, "limit of 1024 hosts"},
		{withIPs(`"2001:db8::1-2001:db9::1"`), 8, "limit of 1024 hosts"},
		{withIPs(strings.Join(ranges, ", ")), 8, "limit of 5000 hosts"},
		{withContainer("count: 250"), 8, "limit of 250 containers"},
		{withContainer("count: 2147483647"), 8, "limit of 250 containers"},
	})
	same(t, 250, len(mustLoad(t, withContainer("count: 249")).Hosts()))
	same(t, 1025, len(mustLoad(t, withIPs(ranges[0])).Hosts()))
}

func TestProblemsComeTogetherInFileOrder(t *testing.T) {
	var got []string
	for _, p := range problemsOf(t, head+`  hosts:
    - roles: [node]
      ips: [192.0.2.1, 192.0.2.1]
      lables: {}
  image: [Bad]
  ssh: {port: x}
`) {
		got = append(got, fmt.Sprintf("%s:%d %s", p.File, p.Line, p.Path))
	}
	same(t, []string{
		"Clusterfile:5 spec.hosts", "Clusterfile:7 spec.hosts[0].ips[1]", "Clusterfile:8 spec.hosts[0]",
		"Clusterfile:9 spec.image[0]", "Clusterfile:10 spec.ssh.port",
	}, got)
}

// YAML would silently drop or cut these, and no message may show them.
func TestMangledSecretsAreRefusedUnseen(t *testing.T) {
	for _, text := range []string{
		withSpec("ssh:", "  passwd: *s3cret"),
		withSpec("ssh:", "  passwd: &s3cret"),
		withSpec("ssh:", "  passwd: !s3cret"),
		withSpec("ssh:", "  passwd: #s3cret"),
		withSpec("ssh:", "  passwd: @s3cret"),
		withSpec("ssh:", "  pkPasswd: {s3cret}"),
		withSpec("ssh:", "  passwd:s3cret"),
		withSpec("ssh: {passwd:s3cret}"),
		withSpec("ssh: {passwd: a,s3cret}"),
		withSpec("env: [s3cret]"),
		withSpec(`ssh: {bastion: "a:s3cret@b"}`),
		withSpec("ssh: {hostKeys: s3cret}"),
		withSpec(`registries: [{host: "a:s3cret@r"}]`),
		withSpec(`registries: [{host: r, mirrors: "https://a:s3cret@m"}]`),
		withSpec(`containerRuntime: {config: "registry.configs.r.auth.password = 's3cret'"}`),
		withSpec(`engine: {build: {aptMirror: "http://a:s3cret@m.example.com"}}`),
	} {
		if message := (&Error{Problems: problemsOf(t, text)}).Error(); strings.Contains(message, "s3cret") {
			t.Errorf("the secret shows in: %s", message)
		}
	}
}

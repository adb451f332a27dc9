package clusterfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// head takes four lines, and minimal two more.
const (
	head    = "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\nspec:\n"
	minimal = head + "  image: kubernetes:v1.34.3\n  hosts: [{roles: [master], container: {}}]\n"
)

// withSpec adds fields to a valid spec, from line 7.
func withSpec(lines ...string) string {
	return minimal + "  " + strings.Join(lines, "\n  ") + "\n"
}

// withGroups adds groups, from line 8, after one container master.
func withGroups(groups ...string) string {
	return head + "  image: kubernetes:v1.34.3\n  hosts:\n  - {roles: [master], container: {}}\n  - " + strings.Join(groups, "\n  - ") + "\n"
}

func withContainer(fields string) string {
	return withGroups("{roles: [node], container: {" + fields + "}}")
}

func withIPs(ips string) string { return withGroups("{roles: [node], ips: [" + ips + "]}") }

func mustLoad(t *testing.T, text string) *Clusterfile {
	t.Helper()
	c, err := Load(strings.NewReader(text), LoadOptions{})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return c
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Clusterfile{}), cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDefaults(t *testing.T) {
	same(t, Spec{
		Image:            []string{"kubernetes:v1.34.3"},
		Firewall:         FirewallKeep,
		Swap:             SwapOff,
		ContainerRuntime: ContainerRuntime{Type: RuntimeContainerd, DataRoot: "/var/lib/containerd"},
		ClusterRegistry:  ClusterRegistry{Port: 5001},
		Network:          Network{CNI: CNIBuiltin, PodSubnet: "100.64.0.0/14", ServiceSubnet: "10.96.0.0/22", Encapsulation: EncapsulationAuto},
		API:              API{ListenAddress: netip.MustParseAddr("127.0.0.1"), VIP: netip.MustParseAddr("10.103.97.2")},
		PKI:              PKI{Validity: Duration(43800 * time.Hour)},
		Engine:           Engine{MaxParallelDownloads: 3, Cache: new(true)},
		Hosts:            []HostGroup{{Roles: []Role{RoleMaster}, Container: &Container{Count: 1}}},
	}, mustLoad(t, minimal).Spec)
}

func TestEveryField(t *testing.T) {
	c := mustLoad(t, readFile(t, "testdata/full.yaml"))
	same(t, Network{CNINone, "10.244.0.0/16,fd00:10:244::/56", "10.96.0.0/22,fd00:10:96::/112", EncapsulationAuto, ""}, c.Spec.Network)
	same(t, []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00:10:244::/56")}, c.Spec.Network.PodPrefixes())
	same(t, []netip.Prefix{netip.MustParsePrefix("10.96.0.0/22"), netip.MustParsePrefix("fd00:10:96::/112")}, c.Spec.Network.ServicePrefixes())
	same(t, API{netip.IPv4Unspecified(), 16443, netip.MustParseAddr("10.200.0.1"), "", netip.Addr{}, []string{"api.example.com", "*.example.org", "192.0.2.1"}, true, ""}, c.Spec.API)
	same(t, 8760*time.Hour, c.Spec.PKI.Validity.Duration())
	same(t, Engine{
		netip.MustParsePrefix("172.30.5.0/24"), []string{"registry.example.com:5000"}, 5, new(false),
		Build{"debian:13", "http://mirror.example.com/debian"},
	}, c.Spec.Engine)

	env := Env{"K": "a=b;c, $(d) 'e'", "GREETING": "Grüße", "EMPTY": ""}
	node := []Role{RoleNode}
	web := func(name string, index int, fqdn string, ports []Port) Host {
		return Host{
			Name: name, Driver: DriverContainer, Roles: node, Index: index,
			Labels: map[string]string{"version": "1.10", "gpu": "no", "example.com/ssd": "true", "node-role.kubernetes.io/web": ""},
			Taints: []Taint{{"dedicated", "web", "NoSchedule"}, {"spot", "", "NoExecute"}},
			Env:    Env{"K": env["K"], "GREETING": "hello", "EMPTY": ""},
			Container: &Container{
				Count: 2, CPUs: 1500, Memory: 2 << 30, Image: "example/node:1", Hostname: "web", AutoRemove: true,
				Mounts: []Mount{{"/srv/data", "/data", true}}, FQDN: fqdn, Ports: ports,
			},
		}
	}
	machine := func(address string, port uint16, index int) Host {
		return Host{
			Driver: DriverSSH, Address: address, Port: int(port), Roles: node, Env: env, Index: index,
			SSH: SSH{User: "ops", Port: port, PK: "~/.ssh/id_ed25519", PKPasswd: "open sesame", Passwd: "007123"},
		}
	}
	admin := machine("worker.example.com", 2200, 0)
	admin.SSH.User, admin.SSH.Passwd, admin.SSH.PasswdEnv = "admin", "", "ADMIN_PASSWORD"
	admin.GPU = GPUNvidia
	hosts := c.Hosts()
	same(t, []Host{
		{Name: "full-master-1", Driver: DriverContainer, Roles: []Role{RoleMaster, RoleNode}, Env: env, Container: &Container{Count: 1, FQDN: "api.example.com"}},
		web("web", 0, "web.example.com", []Port{{loopback(), 8080, 80, "tcp"}, {netip.IPv6Loopback(), 5353, 53, "udp"}}),
		web("web-2", 1, "", nil),
		machine("192.0.2.10", 2200, 0), machine("192.0.2.11", 2200, 1), machine("2001:db8::1", 22, 2),
		admin,
	}, hosts)
	same(t, []bool{true, true, false, true}, []bool{hosts[0].IsMaster(), hosts[0].IsWorker(), hosts[1].IsMaster(), hosts[1].IsWorker()})
	same(t, []int64{1500, 2 << 30}, []int64{int64(hosts[1].Container.CPUs), int64(hosts[1].Container.Memory)})
}

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(byteOrderMark + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := readFile(t, "testdata/full.yaml")
	cluster, blocks, _ := strings.Cut(clean, "---\n") // in a block of text, spaces are the author's
	replace := func(oldnew ...string) string { return strings.NewReplacer(oldnew...).Replace(clean) }
	for name, text := range map[string]string{
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"BOM":              byteOrderMark + clean,
		"joined with BOMs": byteOrderMark + "# one\n---\n" + byteOrderMark + clean,
		"UTF-16 LE":        asUTF16(replace("\n", "\r\n"), binary.LittleEndian),
		"UTF-16 BE":        asUTF16(clean, binary.BigEndian),
		"empty documents":  "---\n---\n# nothing\n---\n" + clean + "...\n---\n",
		"trailing spaces":  strings.ReplaceAll(cluster, "\n", " \t\n") + "--- \n" + blocks,
		"no last newline":  strings.TrimSpace(clean),
		"quoted numbers":   replace("2200", `"2200"`, "count: 2", "count: '2'", "1.5", `"1.5"`, "cache: false", `cache: "False"`),
		"other units":      replace("1.5", "1500m", "2Gi", "2048Mi", "365d", "8760h", "autoRemove: true", "autoRemove: yes"),
		"odd comment":      "# “quoted”\u00A0text\n" + clean,
		"empty fields":     replace("        count: 0\n", "        count: 0\n        ports:\n      labels: {}\n      env: []\n"),
		"anchors": replace(
			"- roles: [node]\n      container:\n        count: 2", "- roles: &r [node]\n      container:\n        count: 2",
			"- roles: [node]\n      container:\n        count: 0", "- <<: &g {roles: *r}\n      container:\n        count: 0\n        <<: {count: 9}",
			"- roles: [node]\n      ips", "- <<: [*g, {roles: [master]}]\n      ips"),
	} {
		t.Run(name, func(t *testing.T) {
			if text == clean {
				t.Fatal("the variant is the clean file")
			}
			same(t, mustLoad(t, clean), mustLoad(t, text))
		})
	}
}

func TestNodeNames(t *testing.T) {
	var names []string
	for _, h := range mustLoad(t, withGroups(
		"{roles: [node], container: {count: 2}}",
		"{roles: [node], container: {count: 0}}",
		"{roles: [node], ips: [192.0.2.1]}",
		"{roles: [node], container: {count: 3, hostname: web}}",
		"{roles: [worker], container: {}}",
		"{roles: [node, master], container: {}}",
	)).Hosts() {
		names = append(names, h.Name)
	}
	same(t, []string{"demo-master-1", "demo-node-1", "demo-node-2", "", "web", "web-2", "web-3", "demo-node4-1", "demo-master2-1"}, names)
}

func TestAddresses(t *testing.T) {
	for entry, want := range map[string][]string{
		"192.0.2.255-192.0.3.0":     {"192.0.2.255", "192.0.3.0"},
		"192.0.2.1 - 192.0.2.1":     {"192.0.2.1"},
		"192.0.2.1-192.0.2.2:2222":  {"192.0.2.1", "192.0.2.2"},
		"2001:db8::f-2001:DB8::10":  {"2001:db8::f", "2001:db8::10"},
		"[2001:db8:0::1]":           {"2001:db8::1"},
		"::ffff:192.0.2.1":          {"192.0.2.1"},
		"Node-1.Example.com.:2222":  {"node-1.example.com"},
		"192-0-2-1.rack.example.io": {"192-0-2-1.rack.example.io"},
	} {
		got, _, err := parseAddresses(entry)
		if err != nil {
			t.Errorf("%s: %v", entry, err)
		}
		same(t, want, got)
	}
	// Hosts behind NAT share an address.
	same(t, 3, len(mustLoad(t, withIPs(`"192.0.2.1:2201", "192.0.2.1:2202"`)).Hosts()))
}

func TestPathsStartAtTheFile(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	path := filepath.Join(dir, "Clusterfile")
	text := withContainer(`mounts: ["my data:/a/", "~/b:/b:rw", 'C:\Users\c:/c:ro', "d:/d:/d", '\\nas\e:/e']`) + "  ssh: {pk: keys/id, passwdFile: ~/pw}\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := LoadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	same(t, []Mount{
		{filepath.Join(dir, "my data"), "/a", false},
		{filepath.Join(home, "b"), "/b", false},
		{`C:\Users\c`, "/c", true},
		{"d:/d", "/d", false},
		{`\\nas\e`, "/e", false},
	}, c.Hosts()[1].Container.Mounts)
	same(t, SSH{PK: filepath.Join(dir, "keys", "id"), PasswdFile: "~/pw"}, c.Spec.SSH)
}

func TestMissingFile(t *testing.T) {
	_, err := LoadFile(filepath.Join(t.TempDir(), "absent"))
	if _, ok := errors.AsType[*Error](err); !ok || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want an *Error that wraps fs.ErrNotExist", err)
	}
}

func TestNameOption(t *testing.T) {
	for _, text := range []string{minimal, strings.Replace(minimal, "metadata: {name: demo}\n", "", 1)} {
		c, err := Load(strings.NewReader(text), LoadOptions{Name: "other"})
		if err != nil {
			t.Fatal(err)
		}
		same(t, "other-master-1", c.Hosts()[0].Name)
	}
}

func TestSummary(t *testing.T) {
	got, err := json.Marshal(mustLoad(t, withGroups(`{roles: [worker, node], ips: [192.0.2.1], labels: {a: b}, taints: ["k=:NoExecute"], ssh: {passwd: x}}`)).Summary())
	if err != nil {
		t.Fatal(err)
	}
	same(t, `{"name":"demo","images":["kubernetes:v1.34.3"],"podSubnet":"100.64.0.0/14","serviceSubnet":"10.96.0.0/22","env":{},"hosts":[`+
		`{"name":"demo-master-1","driver":"container","address":"","port":0,"user":"","roles":["master"],"labels":{},"taints":[]},`+
		`{"name":"","driver":"ssh","address":"192.0.2.1","port":22,"user":"root","roles":["node"],"labels":{"a":"b"},"taints":["k:NoExecute"]}]}`, string(got))
}

func TestFromFlags(t *testing.T) {
	c, err := FromFlags("demo", nil, "1", "2")
	if err != nil {
		t.Fatal(err)
	}
	same(t, mustLoad(t, readFile(t, "../../Clusterfile.example.yaml")), c)

	if c, err = FromFlags("demo", []string{"kubernetes:v1.34.3"}, "1", "192.0.2.1-192.0.2.2, a.example.com:2222,"); err != nil {
		t.Fatal(err)
	}
	same(t, mustLoad(t, withIPs(`192.0.2.1-192.0.2.2, "a.example.com:2222"`)), c)

	for _, tc := range []struct{ name, image, masters, nodes, want string }{
		{"Demo", DefaultImage, "1", "", "--cluster: the cluster name"},
		{"demo", "a b", "1", "", `--image: "a b" is not an image reference`},
		{"demo", DefaultImage, "", "2", "--masters: there is no master"},
		{"demo", DefaultImage, "-1", "", `--masters: "-1" is not a whole number`},
		{"demo", DefaultImage, "1", "250", "--nodes: the cluster exceeds the limit of 250 containers"},
		{"demo", DefaultImage, "1", "1.5", `--nodes: "1.5" is not an address`},
		{"demo", DefaultImage, "192.0.2.1", "192.0.2.1", "--nodes: duplicate address 192.0.2.1:22;"},
	} {
		_, err := FromFlags(tc.name, []string{tc.image}, tc.masters, tc.nodes)
		if err == nil || !strings.HasPrefix(err.Error(), tc.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

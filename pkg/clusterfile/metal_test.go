package clusterfile

import (
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

func loadMetal(t *testing.T) *Clusterfile {
	t.Helper()
	return mustLoad(t, readFile(t, "testdata/metal.yaml"))
}

func withMachines(fields string) string {
	return withGroups("{roles: [node], ips: [192.0.2.1, 192.0.2.2], " + fields + "}")
}

func TestMetalHosts(t *testing.T) {
	c := loadMetal(t)
	same(t, API{ListenAddress: loopback(), Endpoint: "[2001:db8::5]:6443"}, c.Spec.API)
	same(t, "/data/containerd", c.Spec.ContainerRuntime.DataRoot)
	same(t, "images.example.com:5000 [2001:db8::60]", c.Spec.Registries[0].Host+" "+c.Spec.Registries[1].Host)

	login := SSH{
		SudoPasswd: "s3cret", HostKeys: []string{"SHA256:" + strings.Repeat("A", 43)}, StrictHostKeys: true,
		Bastion: []Bastion{
			{Host: "2001:db8::1", User: "me@corp", Port: 2222},
			{Host: "Jump_2", User: "ops", Passwd: "s3cret", PKPasswd: "s3cret", PK: "~/jump"},
		},
	}
	sysctls := func(maps string) map[string]string {
		return map[string]string{"vm/max_map_count": maps, "net/ipv4/conf/eth0.7/rp_filter": "0", "net/ipv4/ip_forward": "1"}
	}
	hosts := c.Hosts()
	same(t, Host{
		Name: "alpha", Driver: DriverSSH, Address: "192.0.2.10", Port: 22, Roles: []Role{RoleMaster}, Env: Env{}, SSH: login,
		NodeIPs:     []netip.Addr{netip.MustParseAddr("2001:db8:1::1"), netip.MustParseAddr("198.51.100.1")},
		KubeletArgs: map[string]string{"max-pods": "50"}, Sysctls: sysctls("1"),
	}, hosts[0])
	same(t, "beta.example.com [2001:db8:1::2 198.51.100.2]", fmt.Sprint(hosts[1].Name, " ", hosts[1].NodeIPs))
	same(t, SSH{
		User: "ops", Port: 2200, PK: "~/own", SudoPasswdEnv: "SUDO", HostKeys: login.HostKeys, StrictHostKeys: true, Bastion: []Bastion{},
	}, hosts[2].SSH)

	hosts[0].SSH.Bastion[0].Host, hosts[0].SSH.HostKeys[0] = "changed", "changed"
	same(t, login, c.Hosts()[0].SSH)
}

func TestMetalRecord(t *testing.T) {
	c := loadMetal(t)
	got := reload(t, c)
	jump := &c.Spec.SSH.Bastion[1]
	c.Spec.SSH.SudoPasswd, jump.Passwd, jump.PKPasswd, c.Spec.Registries[0].Password = "", "", "", ""
	same(t, c, got)
}

func TestOverrideSSH(t *testing.T) {
	key, err := filepath.Abs("id")
	if err != nil {
		t.Fatal(err)
	}
	c := loadMetal(t)
	c.OverrideSSH("", "", 0)
	same(t, loadMetal(t), c)
	c.OverrideSSH("admin", "id", 2022)
	for i, port := range []int{2022, 2022, 2022, 22} {
		h := c.Hosts()[i]
		same(t, fmt.Sprintln("admin", key, port, port), fmt.Sprintln(h.SSH.User, h.SSH.PK, h.SSH.Port, h.Port))
	}
	same(t, loadMetal(t).Spec.SSH.Bastion, c.Spec.SSH.Bastion)
}

func TestOtherSpellings(t *testing.T) {
	for _, bastion := range []string{"ops@b:2", `["ops@b:2"]`, "{host: b, user: ops, port: 2}", `[{host: "b:2", user: ops}]`} {
		text := withSpec("ssh:", "  bastion: "+bastion)
		same(t, []Bastion{{Host: "b", User: "ops", Port: 2}}, mustLoad(t, text).Spec.SSH.Bastion)
		same(t, nil, schemaCheck(t)(text))
	}
	for text, want := range map[string]Swap{"off": SwapOff, "false": SwapOff, "Off": SwapOff, "keep": SwapKeep} {
		same(t, want, mustLoad(t, withSpec("swap: "+text)).Spec.Swap)
	}
	same(t, "lb.example.com:443", mustLoad(t, withSpec(`api: {endpoint: "LB.example.com:443"}`)).Spec.API.Endpoint)

	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		t.Fatal(err)
	}
	authority, err := pki.NewAuthority(pki.Options{})
	if err != nil {
		t.Fatal(err)
	}
	line, ca := string(ssh.MarshalAuthorizedKey(key)), string(authority.CACert())
	c := reload(t, mustLoad(t, withSpec(
		fmt.Sprintf("ssh: {hostKeys: [%q, %q]}", line, ssh.FingerprintSHA256(key)),
		"registries: [{host: r, ca: "+strconv.Quote(ca)+"}]")))
	same(t, []string{strings.TrimSpace(line), ssh.FingerprintSHA256(key)}, c.Spec.SSH.HostKeys)
	same(t, ca, c.Spec.Registries[0].CA)
	withKey := strconv.Quote(ca + string(authority.Files()["pki/ca.key"]))
	checkRefusals(t, []refusal{{withSpec("registries: [{host: r, ca: " + withKey + "}]"), 7, "and no key"}})
}

func TestDefaultVIP(t *testing.T) {
	for network, want := range map[string]string{
		"serviceSubnet: 10.96.0.0/12":                             "10.255.97.2",
		"serviceSubnet: 10.96.0.0/12, podSubnet: 10.240.0.0/12":   "172.30.97.2",
		`serviceSubnet: "fd00:2::/108", podSubnet: "fd00:1::/48"`: "fd73:6c69:7077::2",
	} {
		same(t, want, mustLoad(t, withSpec("network: {"+network+"}")).Spec.API.VIP.String())
	}
}

func TestNotices(t *testing.T) {
	same(t, nil, mustLoad(t, minimal).Notices())
	same(t, []string{"2 masters survive no more failures than 1, because a majority must be up; an odd number is better"}, loadMetal(t).Notices())
}

func TestPasswords(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	result := func(password string, err error) string {
		if err != nil {
			return strings.ReplaceAll(err.Error(), file, "FILE")
		}
		return password
	}
	padded := " a $b "
	for content, want := range map[string]string{
		padded: padded, "a\n": "a", "\uFEFFa\r\n": "a", "a\n\n": "a\n", "\xFF\xFEa\x00\n\x00": "a", "\uFEFF\xE9": "\xE9",
		"\n":                       "read passwordFile: FILE is empty; put the password in it",
		"a\x00":                    "read passwordFile: FILE is not plain text; save it as UTF-8",
		strings.Repeat("a", 1<<17): "read passwordFile: FILE is larger than the limit of 64 KiB",
	} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		same(t, want, result(Registry{PasswordFile: file}.Secret()))
	}
	t.Setenv("GIVEN", "007")
	t.Setenv("EMPTY", "")
	same(t, "", result(SSH{SudoPasswd: "x"}.Password()))
	same(t, "x", result(SSH{SudoPasswd: "x"}.SudoPassword()))
	same(t, "007", result(Bastion{PasswdEnv: "GIVEN"}.Password()))
	same(t, "sudoPasswdEnv names the variable EMPTY, which is not set or is empty; export it", result(SSH{SudoPasswdEnv: "EMPTY"}.SudoPassword()))
}

func TestRefusedMetal(t *testing.T) {
	checkRefusals(t, []refusal{
		{withSpec("ssh: {sudoPasswd: a, sudoPasswdFile: b}"), 7, "only one of sudoPasswd, sudoPasswdEnv"},
		{withSpec(`ssh: {bastion: "a,b"}`), 7, "several bastions as a list"},
		{withSpec("ssh: {bastion: {user: a}}"), 7, "host: is required"},
		{withSpec("ssh: {bastion: {host: a@b, user: c}}"), 7, "differs from the user"},
		{withSpec(`ssh: {bastion: {host: "b:1", port: 2}}`), 7, "differs from the port"},
		{withSpec("ssh: {bastion: [a, b, c, d, e, f, g, h, i]}"), 7, "limit of 8 bastions"},
		{withSpec(`ssh: {hostKeys: ["SHA256:short"]}`), 7, "must be a fingerprint"},
		{withMachines("names: [a]"), 8, "one name for each address under ips: 2, not 1"},
		{withMachines("names: [a, A]"), 8, "used twice, ignoring case"},
		{withMachines("names: [a, demo-master-1]"), 8, "demo-master-1 is used twice"},
		{withMachines("names: [a, b_c]"), 8, "letters, digits, dashes and dots"},
		{withGroups("{roles: [node], container: {}, names: [a, b]}"), 8, "one name for each container: 1, not 2"},
		{withMachines("nodeIPs: [10.0.0.1-10.0.0.3]"), 8, "one entry for each address under ips: 2, not 3"},
		{withMachines("nodeIPs: [10.0.0.1, 10.0.0.1]"), 8, "10.0.0.1 is used twice"},
		{withMachines("nodeIPs: [10.0.0.1, a.example.com]"), 8, "not an IP address"},
		{withMachines(`nodeIPs: [10.0.0.1, "10.0.0.2,10.0.0.3"]`), 8, "an IPv4 and an IPv6 address"},
		{withMachines(`nodeIPs: [10.0.0.1, "2001:db8::1"]`), 8, "not of the IP family"},
		{withMachines("nodeIPs: [10.0.0.1, 10.96.0.1]"), 8, "overlaps spec.network.serviceSubnet"},
		{withMachines("nodeIPs: [10.0.0.1, 127.0.0.1]"), 8, "other nodes can reach"},
		{withMachines("kubeletExtraArgs: {node-ip: a}"), 8, "each node's own address"},
		{withMachines("kubeletExtraArgs: {node-labels: a=b}"), 8, "spec.hosts[].labels"},
		{withMachines("kubeletExtraArgs: {--v: 2}"), 8, "bare name"},
		{withMachines(`kubeletExtraArgs: {v: "2\n"}`), 8, "control characters"},
		{withMachines("sysctls: {net.ipv4.ip_forward: 0}"), 8, "make it 1"},
		{withSpec("sysctls: {vm/../a: 1}"), 7, "not the name of a kernel setting"},
		{withSpec("sysctls: {vm.//.a: 1}"), 7, "not the name of a kernel setting"},
		{withSpec("sysctls: {vm.a: 1, vm/a: 2}"), 7, "set twice"},
		{withSpec(`sysctls: {vm.a: "1\n2"}`), 7, "on one line"},
		{withSpec("kernelModules: [-r]"), 7, "not the name of a module"},
		{withSpec("swap: on"), 7, "unknown swap setting"},
		{withSpec("firewall: opne"), 7, `did you mean "open"`},
		{withSpec("skipChecks: [machineid]"), 7, `did you mean "machine-id"`},
		{withSpec("hostAliases: [{ip: 192.0.2.1, hostnames: a b}]"), 7, "not a DNS name"},
		{withSpec("hostAliases: [{ip: 192.0.2.1, hostnames: apiserver.cluster.local}]"), 7, "set spec.api.endpoint"},
		{withSpec("api: {endpoint: lb, vip: 10.1.1.1}"), 7, "takes the place of the VIP"},
		{withSpec(`api: {endpoint: "https://lb:6443"}`), 7, "no scheme"},
		{withSpec("api: {endpoint: 10.96.0.9}"), 7, "spec.api.endpoint (10.96.0.9) overlaps"},
		{withSpec("network: {cni: none, encapsulation: vxlan}"), 7, "only to the builtin"},
		{withSpec(`network: {podSubnet: "10.244.0.0/16,fd00:1::/56"}`), 7, "IP families"},
		{withSpec(`network: {podSubnet: "fd00:1::/56", serviceSubnet: "fd00:2::/64"}`), 7, "from /108 to /124"},
		{withSpec(`network: {podSubnet: "fd00:1::/47", serviceSubnet: "fd00:2::/112"}`), 7, "/48 or smaller"},
		{withSpec("containerRuntime: {dataRoot: data}"), 7, "absolute path"},
		{withSpec("containerRuntime: {dataRoot: /var/lib/x/../}"), 7, "belongs to the system"},
		{withSpec("containerRuntime: {dataRoot: /proc/x}"), 7, "belongs to the system"},
		{withSpec(`containerRuntime: {config: "a = 1\nb"}`), 7, "not TOML: on its line 2"},
		{withSpec(`containerRuntime: {config: "root = '/a'"}`), 7, "use spec.containerRuntime.dataRoot"},
		{withSpec("registries: [{host: r}, {host: R}]"), 7, "listed twice"},
		{withSpec("registries: [{host: r/library}]"), 7, "name or name:port"},
		{withSpec("registries: [{host: 192.0.2.1, ip: 192.0.2.1}]"), 7, "a host that is a name"},
		{withSpec("registries: [{host: r, ca: /ca.crt}]"), 7, "PEM text"},
		{withSpec("registries: [{host: r, mirrors: [m.example.com]}]"), 7, "must be a URL"},
		{withSpec("registries: [{host: r, passwordEnv: P}]"), 7, "required with a password"},
	})
}

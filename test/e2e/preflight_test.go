//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	preWrongPassword = "not-the-password"
	// preSubnet lies in the hosts' network, but holds none of their addresses.
	preSubnet = "10.77.1.0/26"
)

// preRig is SSH hosts with something wrong with each but the first.
type preRig struct {
	sound, twin, otherTwin, exotic, walled, docker, joined, island string
}

func TestPreflight(t *testing.T) {
	takeTurn(t)
	hosts := append(startHosts(t, 7), startHosts(t, 1, "--network", "island")...)
	rig := preRig{hosts[0], hosts[1], hosts[2], hosts[3], hosts[4], hosts[5], hosts[6], hosts[7]}
	c := newCluster(t, "preflight", oneMaster)
	rig.spoil(t, c)

	// Timing a master's disk takes a file in /var/lib for a moment, which moves that folder's own time.
	state := func(host string) string {
		return c.on(t, hostContainer(host), `find /etc /opt /root /usr/local /usr/bin/dockerd /var/lib -printf '%p %s %T@\n' 2>/dev/null | grep -v '^/var/lib '; `+
			`ss -Hltn | sort; systemctl show -p ActiveState,MainPID containerd; ls /run/containerd; grep ENABLED /etc/ufw/ufw.conf`)
	}
	before := map[string]string{}
	for _, host := range hosts {
		before[host] = state(host)
	}

	t.Run("all problems at once", func(t *testing.T) { rig.checkRefusals(t, c) })
	t.Run("waivers", func(t *testing.T) { rig.checkWaivers(t, c) })
	t.Run("reset of what is not ours", func(t *testing.T) {
		c.rewrite(t, preSpec("", "[master], ips: ["+rig.joined+"]", "[node], ips: ["+rig.docker+"]"))
		result := decode[processor.Result](t, c.must(t, "slipway", "reset", "--yes", "-f", c.file, "-o", "json"))
		wantEqual(t, "changed", result.Changed, false)
	})

	for _, host := range hosts {
		c.on(t, hostContainer(host), "test ! -e /etc/slipway")
		preWantSameLines(t, host, state(host), before[host])
	}
	wantWords(t, before[rig.docker], "ActiveState=active", "containerd.sock", "/usr/bin/dockerd")
}

func (r preRig) spoil(t *testing.T, c *cluster) {
	t.Helper()
	on := func(host, line string) { c.on(t, hostContainer(host), line) }
	program := func(host, path, body string) {
		c.feed(t, "#!/bin/sh\n"+body+"\n", "docker", "exec", "-i", hostContainer(host), "install", "/dev/stdin", path).expect(t, 0)
	}
	const clone = "echo 0123456789abcdef0123456789abcdef >/etc/machine-id"

	on(r.sound, "useradd ops && echo ops:the-right-one | chpasswd")
	on(r.twin, "hostname Twin && "+clone)
	// Containers share the real clock, so only what the host says of it may change.
	program(r.twin, "/usr/local/bin/date", `exec /bin/date -d '10 minutes ago' "$@"`)
	on(r.otherTwin, "hostname tWIN && "+clone)
	on(r.otherTwin, "mkdir /var/lib/containerd && mount -t tmpfs -o size=8m tmpfs /var/lib/containerd")
	on(r.otherTwin, "systemd-run -p Type=exec systemd-socket-activate --listen 10250 --accept true")
	program(r.exotic, "/usr/local/bin/uname", `/bin/uname "$@" | sed -e s/x86_64/aarch64/ -e t -e s/aarch64/x86_64/`)
	on(r.walled, "ufw allow 22/tcp && ufw --force enable")
	program(r.docker, "/usr/bin/dockerd", "exit 1")
	on(r.docker, "mkdir /run/containerd && systemd-run --unit containerd systemd-socket-activate --listen /run/containerd/containerd.sock --accept true")
	on(r.joined, "mkdir /etc/kubernetes && echo theirs >/etc/kubernetes/kubelet.conf")

	c.eventually(t, []string{":10250"}, "docker", "exec", hostContainer(r.otherTwin), "ss", "-ltn")
	c.eventually(t, nil, "docker", "exec", hostContainer(r.docker), "test", "-S", "/run/containerd/containerd.sock")
}

// preSpec has further settings, and host groups that each start with their roles.
func preSpec(settings string, groups ...string) string {
	spec := fmt.Sprintf("\n  ssh: {pk: %q}\n  network: {serviceSubnet: %s}\n  %s\n  hosts:\n", os.Getenv("LAB_SSH_KEY"), preSubnet, settings)
	for _, group := range groups {
		spec += "    - {roles: " + group + "}\n"
	}
	return spec
}

func (r preRig) checkRefusals(t *testing.T, c *cluster) {
	closed, locked := r.sound+":2222", hostIPv6(r.sound)
	c.rewrite(t, preSpec("",
		"[master], names: [first], ips: ["+r.sound+"]",
		"[node], ips: ["+r.twin+", "+r.otherTwin+", "+r.docker+", "+r.joined+", '"+closed+"']",
		"[node], names: [walled, island], ips: ["+r.walled+", "+r.island+"]",
		"[node], nodeIPs: [10.77.1.99], ips: ["+r.exotic+"]",
		"[node], ssh: {user: ops, passwd: "+preWrongPassword+"}, ips: ['"+locked+"']"))
	got := c.try(t, c.applyArgs("--offline")...)
	failed := decode[failure](t, got.expect(t, 3)).Error
	wantEqual(t, "the phase", failed.Phase, "Preflight")

	twins := r.twin + ", " + r.otherTwin + ": "
	problems := strings.Split(failed.Message, "\n- ")[1:]
	for _, words := range [][]string{
		{twins, "node twin", "`names`"},
		{twins, "one machine-id", "[check: machine-id]"},
		{r.twin + ": ", "clock", "behind", "[check: clock]"},
		{r.otherTwin + ": ", "/var/lib/containerd has 8 MiB free", "[check: disk]"},
		{r.otherTwin + ": ", "port 10250 is taken", "[check: ports]"},
		{r.exotic + ": ", "is for " + runtime.GOARCH, "make the base for"},
		{r.exotic + ": ", "no interface has 10.77.1.99", "it has " + r.exotic, "nodeIPs"},
		{"first: cannot reach walled", "10250", "ufw is active", "`firewall: open`", "[check: firewall]"},
		{"first: cannot reach island", "no network joins them", "[check: firewall]"},
		{"island: cannot reach first", "6443", "[check: firewall]"},
		{r.docker + ": ", "containerd and dockerd that Slipway did not install"},
		{r.joined + ": ", "a cluster that Slipway did not install"},
		{"first, ", r.twin, "10.77.1.0/24 overlaps", preSubnet, "[check: subnets]"},
		{"first, ", "gateway 10.77.1.1", preSubnet, "[check: subnets]"},
		{r.docker + ": ", "containerd.service would take the place", "[check: leftovers]"},
		{r.joined + ": ", "kubelet.conf", "[check: leftovers]"},
		{closed, "unreachable", "refused"},
		{locked, "login failed for ops", "password"},
	} {
		if i := slices.IndexFunc(problems, func(p string) bool { return len(missing(p, words)) == 0 }); i >= 0 {
			if words[0] == locked && strings.Contains(problems[i], "unreachable") {
				t.Errorf("a wrong password reads like an unreachable host: %s", problems[i])
			}
			problems = slices.Delete(problems, i, i+1)
		} else {
			t.Errorf("no problem has %q", words)
		}
	}
	wantEqual(t, "further problems", strings.Join(problems, "\n"), "")
	wantEqual(t, "the password is shown", strings.Contains(got.stdout+got.stderr+readFile(t, failed.Log), preWrongPassword), false)
}

func (r preRig) checkWaivers(t *testing.T, c *cluster) {
	groups := []string{
		"[master], names: [a, b], ips: [" + r.sound + ", " + r.twin + "]",
		"[node], names: [c, d], ips: [" + r.otherTwin + ", " + r.walled + "]",
	}
	checks := []string{"clock", "disk", "machine-id", "ports", "subnets"}
	named := regexp.MustCompile(`\[check: ([a-z-]+)\]`)
	failing := func(flags ...string) string {
		var names []string
		for _, match := range named.FindAllStringSubmatch(c.applyFails(t, 3, append(flags, "--dry-run")...).Error.Message, -1) {
			names = append(names, match[1])
		}
		slices.Sort(names)
		return strings.Join(slices.Compact(names), ",")
	}

	c.rewrite(t, preSpec("skipChecks: [firewall]", groups...))
	wantEqual(t, "checks that fail with skipChecks", failing(), strings.Join(checks, ","))
	for i, check := range checks {
		wantEqual(t, "checks that fail without "+check, failing("--skip-check", check), strings.Join(slices.Concat(checks[:i], checks[i+1:]), ","))
	}

	got := c.try(t, c.applyArgs("--dry-run", "--skip-check", strings.Join(checks, ","))...)
	if len(decode[processor.Result](t, got.expect(t, 0)).Plan) == 0 {
		t.Error("with every check waived, there is no plan")
	}
	wantWords(t, got.stderr, "2 masters survive no more failures than 1")
}

// preWantSameLines compares two long listings, and shows only the lines that differ.
func preWantSameLines(t *testing.T, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	only := func(text, other string) string {
		others := strings.Split(other, "\n")
		return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return slices.Contains(others, line) }), "\n")
	}
	t.Errorf("%s has changed\nnew:\n%s\ngone:\n%s", what, only(got, want), only(want, got))
}

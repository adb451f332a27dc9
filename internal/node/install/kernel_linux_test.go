package install

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
)

func TestConntrackIsLiberalOnlyWhereNftablesModeNeedsIt(t *testing.T) {
	const line = "net/netfilter/nf_conntrack_tcp_be_liberal on-if-present\n"
	spec, _ := specs(t)
	makes := func(kernel string) bool {
		return strings.Contains(spec.sysctls(&facts.Facts{Kernel: kernel}, resolver{}), line)
	}
	spec.Kubeadm.Proxy.Mode = "nftables"
	for kernel, want := range map[string]bool{"5.14.0-503.el9.x86_64": true, "6.0.19": true, "6.1.0-28-amd64": false, "custom": false} {
		if makes(kernel) != want {
			t.Errorf("%s: want %t", kernel, want)
		}
	}
	if spec.Kubeadm.Proxy.Mode = "iptables"; makes("5.15.0") {
		t.Error("iptables mode has it too")
	}
}

func TestSysctlsThatAreSetOnlyWhereNeeded(t *testing.T) {
	s := newScratch(t, "proc/sys/off", "etc/slipway/host/sysctls")
	for name, content := range map[string]string{
		"proc/sys/off": "0\n", "proc/sys/on": "1\n", "proc/sys/low": "128\n", "proc/sys/high": "65536\n",
		"etc/slipway/host/sysctls": "absent on-if-present\noff on-if-present\non on-if-present\nlow at-least-8192\nhigh at-least-8192\n",
	} {
		check(t, os.WriteFile(s.root+"/"+name, []byte(content), 0o600))
	}
	script, err := os.ReadFile("assets/slipway-host.sh")
	check(t, err)
	// Only the definitions and the part on sysctls run, and only on the scratch folder.
	parts := regexp.MustCompile(`(?s)^(.*?\n)while read -r module.*\n(write_sysctl\(\).*?settings/sysctls\n)`).FindStringSubmatch(string(script))
	program := strings.NewReplacer("/proc/", s.root+"/proc/", "/etc/", s.root+"/etc/").Replace(parts[1] + parts[2] + "exit $status")
	output, err := shell(t, "", program, "apply")
	if err != nil {
		t.Fatal(err, output)
	}
	s.want("proc/sys/low", "proc/sys/high", "proc/sys/off", "proc/sys/on", "etc/slipway/host/sysctls", "etc/slipway/undo/sysctls")
	for name, want := range map[string]string{"proc/sys/off": "1\n", "proc/sys/low": "8192\n", "proc/sys/high": "65536\n", "etc/slipway/undo/sysctls": "off 0\nlow 128\n"} {
		if got, err := os.ReadFile(s.root + "/" + name); err != nil || string(got) != want {
			t.Errorf("%s has %q, want %q: %v", name, got, want, err)
		}
	}
}

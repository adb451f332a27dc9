package clusterfile

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Firewall says what to do about the hosts' firewalls.
type Firewall string

// The ways to treat a firewall.
const (
	FirewallKeep Firewall = "keep" // leave it as it is
	FirewallOpen Firewall = "open" // open the cluster's ports, until reset
)

func firewallNames() []string { return []string{string(FirewallKeep), string(FirewallOpen)} }

func (f *Firewall) parse(text string) error {
	return choose(f, "firewall setting", text, firewallNames())
}

// Swap says what to do about the hosts' swap.
type Swap string

// The ways to treat swap.
const (
	SwapOff  Swap = "off"  // turn it off, until reset
	SwapKeep Swap = "keep" // leave it as it is
)

func (s *Swap) parse(text string) error {
	// Tools that read YAML 1.1 turn a bare off into false.
	if on, err := parseBool(text); err == nil && !on {
		text = string(SwapOff)
	}
	return choose(s, "swap setting", text, []string{string(SwapOff), string(SwapKeep)})
}

// Checks returns the names of the preflight checks that skipChecks can waive.
func Checks() []string {
	return []string{"addresses", "clock", "cpu", "disk", "firewall", "floating-ip", "gpu", "kernel", "leftovers", "machine-id", "memory", "ports", "subnets"}
}

var moduleName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

// validateSystem checks what the spec says of the nodes' operating system.
func (s *Spec) validateSystem(r *report) {
	s.validateSysctls(s.Sysctls, "spec.sysctls", r)
	for i, module := range s.KernelModules {
		if !moduleName.MatchString(module) {
			r.add(item("spec.kernelModules", i), "%s is not the name of a module; leave out any path, .ko and parameters", quote(module))
		}
	}
	for i, check := range s.SkipChecks {
		if !slices.Contains(Checks(), check) {
			r.add(item("spec.skipChecks", i), "%v", unknown("check", check, Checks()))
		}
	}
	for i, alias := range s.HostAliases {
		path := item("spec.hostAliases", i) + ".hostnames"
		if len(alias.Hostnames) == 0 {
			r.add(path, "must not be empty")
		}
		for j, name := range alias.Hostnames {
			if !isDNSName(name) {
				r.add(item(path, j), "%s is not a DNS name", quote(name))
			}
			refuseAPIName(name, item(path, j), r)
		}
	}
}

// refuseAPIName keeps the user's entries in /etc/hosts from hiding ours.
func refuseAPIName(name, path string, r *report) {
	if strings.EqualFold(name, "apiserver.cluster.local") {
		r.add(path, "Slipway leads %s to the masters; for an outside balancer set %s", name, endpointPath)
	}
}

// validateSysctls also turns each key into its path below /proc/sys.
func (s *Spec) validateSysctls(sysctls map[string]string, parent string, r *report) {
	given, seen := maps.Clone(sysctls), map[string]string{}
	clear(sysctls)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		path, value := labelPath(parent, key), strings.TrimSpace(given[key])
		file, ok := sysctlFile(key)
		switch first := claim(seen, file, path); {
		case !ok:
			r.add(path, "is not the name of a kernel setting, such as vm.max_map_count or vm/max_map_count")
		case first != "":
			r.add(path, "is set twice%s", r.seeAlso(first))
		case value == "" || strings.ContainsFunc(value, func(c rune) bool { return unicode.IsControl(c) && c != '\t' }):
			r.add(path, "needs a value on one line")
		case value != "1" && s.Network.needsSysctl(file):
			r.add(path, "remove it or make it 1: nodes must forward the packets of pods")
		}
		sysctls[file] = value
	}
}

func (n Network) needsSysctl(file string) bool {
	switch file {
	case "net/ipv4/ip_forward", "net/ipv4/conf/all/forwarding":
		return true
	case "net/ipv6/conf/all/forwarding":
		return !n.lacksFamily(netip.IPv6Unspecified())
	}
	return false
}

var sysctlPath = regexp.MustCompile(`^[a-z]+(/[A-Za-z0-9_][A-Za-z0-9_.:@+-]*)+$`)

// sysctlFile reads a key as sysctl.d does: if its first separator is a dot, dots and
// slashes change places, so that net.ipv4.conf.eth0/7.rp_filter is about eth0.7.
func sysctlFile(key string) (string, bool) {
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		key = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	return key, sysctlPath.MatchString(key) && !strings.Contains(key, "..")
}

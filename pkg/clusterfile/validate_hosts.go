package clusterfile

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

func groupPath(i int) string { return item("spec.hosts", i) }

// census checks the host groups one after another, and remembers which field
// has claimed each thing that only one node can have.
type census struct {
	*report
	spec     *Spec
	reserved []reservation

	hosts, containers       int
	shared, settings        tally
	addresses, names, fqdns map[string]string
	nodeIPs                 map[string]string
	ports                   publishedPorts
	network, networkPath    string // of the first group of containers
}

func (c *Clusterfile) validateHosts(reserved []reservation, r *report) {
	if len(c.Spec.Hosts) == 0 {
		r.add("spec.hosts", "there are no hosts; add a group with roles: [master] and either ips or container: {}")
		return
	}
	s := census{
		report: r, spec: &c.Spec, reserved: reserved, shared: c.sharedSettings(),
		addresses: map[string]string{}, names: map[string]string{}, fqdns: map[string]string{}, ports: publishedPorts{},
		nodeIPs: map[string]string{},
	}
	if api := c.Spec.API; api.Port != 0 {
		s.ports.claim(Port{HostIP: api.ListenAddress, HostPort: api.Port, Protocol: "tcp"}, "spec.api.port")
	}
	prefixes := c.namePrefixes()
	hasMaster := false
	for i, group := range c.Spec.Hosts {
		before := s.hosts
		s.group(group, prefixes[i], groupPath(i))
		s.admitSettings(group, s.hosts-before, groupPath(i))
		hasMaster = hasMaster || s.mayHaveMaster(group, groupPath(i))
	}
	if !hasMaster {
		r.add("spec.hosts", "there is no master; give at least one host the role master")
	}
}

// mayHaveMaster gives a group whose roles or count were refused the benefit of the doubt.
func (s *census) mayHaveMaster(g HostGroup, path string) bool {
	if c := g.counted(); c != nil && c.Count == 0 && !s.failed(child(path, g.Driver())+".count") {
		return false
	}
	return slices.Contains(g.Roles, RoleMaster) || slices.Contains(g.Roles, "") || len(g.Roles) == 0
}

func (s *census) group(g HostGroup, prefix, path string) {
	if len(g.Roles) == 0 {
		s.add(path+".roles", "must not be empty; use master, node or both")
	}
	for _, key := range slices.Sorted(maps.Keys(g.Labels)) {
		if err := checkLabel(key, g.Labels[key]); err != nil {
			s.add(labelPath(path+".labels", key), "%v", err)
		}
	}
	taints := map[Taint]bool{}
	for i, taint := range g.Taints {
		taint.Value = ""
		if taints[taint] {
			s.add(item(path+".taints", i), "the group already has a taint with the key %s and the effect %s", taint.Key, taint.Effect)
		}
		taints[taint] = true
	}
	validateChoice(g.GPU, "GPU", gpuNames(), path+".gpu", s.report)
	g.SSH.validate(path+".ssh", s.report)
	s.spec.validateSysctls(g.Sysctls, path+".sysctls", s.report)
	for _, name := range slices.Sorted(maps.Keys(g.KubeletExtraArgs)) {
		if err := kubeadm.CheckKubeletFlag(name, g.KubeletExtraArgs[name]); err != nil {
			s.add(labelPath(path+".kubeletExtraArgs", name), "%v", err)
		}
	}

	switch fields := s.driverFields(g, path); {
	case len(fields) > 1:
		s.add(path, "has both %s and %s; make them two groups", fields[0], fields[1])
	case g.counted() != nil:
		if g.Container != nil {
			s.container(*g.Container, path+".container")
		} else if !s.admit(min(g.Machines.Count, MaxHosts+1), child(path, g.Driver())+".count") {
			return
		}
		s.countedNames(g, prefix, path)
		if len(g.NodeIPs) > 0 {
			s.add(path+".nodeIPs", "is for hosts under ips; the %s driver gives its nodes their addresses", g.Driver())
		}
	case g.Local:
		if first := claim(s.addresses, DriverLocal, path+".local"); first != "" {
			s.add(path+".local", "this machine is listed twice%s; list it once, with all its roles", s.seeAlso(first))
		}
		s.admit(1, path+".local")
		s.machineNames(g.Names, 1, path+".names")
		s.machineNodeIPs(g.NodeIPs, 1, path+".nodeIPs")
	case len(g.IPs) > 0:
		count := s.machines(g, path+".ips")
		s.machineNames(g.Names, count, path+".names")
		s.machineNodeIPs(g.NodeIPs, count, path+".nodeIPs")
	case !s.failed(path+".ips") && !s.failed(path+".container"):
		s.add(path, "has no hosts; list addresses under ips, or write container: {} for one container")
	}
}

// driverFields returns the fields by which the group chooses a driver.
func (s *census) driverFields(g HostGroup, path string) (keys []string) {
	if len(g.IPs) > 0 {
		keys = append(keys, "ips")
	}
	if g.Container != nil {
		keys = append(keys, "container")
	}
	if g.Local {
		keys = append(keys, "local")
	}
	for _, f := range machinesFields() {
		if g.Machines != nil && s.given(child(path, f.key)) {
			keys = append(keys, f.key)
		}
	}
	return keys
}

// admit counts n more hosts and reports whether they are within the limit.
func (s *census) admit(n int, path string) bool {
	if s.hosts <= MaxHosts && s.hosts+n > MaxHosts {
		s.add(path, "the cluster exceeds the limit of %d hosts", MaxHosts)
	}
	s.hosts += n
	return s.hosts <= MaxHosts
}

// machines returns how many hosts the group has, or 0 if a fault leaves that open.
func (s *census) machines(g HostGroup, path string) int {
	count, sound := 0, true
	for i, entry := range g.IPs {
		if s.hosts > MaxHosts {
			return 0
		}
		path := item(path, i)
		hosts, port, err := parseAddresses(entry)
		if err != nil {
			s.add(path, "%v", err)
			sound = false
		}
		count += len(hosts)
		if !s.admit(max(1, len(hosts)), path) {
			return 0
		}
		for _, host := range hosts {
			s.machine(host, cmp.Or(port, g.SSH.Port, s.spec.SSH.Port, defaultSSHPort), path)
		}
	}
	if !sound {
		return 0
	}
	return count
}

// machine tells hosts apart by port too, because behind NAT they share an address.
func (s *census) machine(host string, port uint16, path string) {
	endpoint := net.JoinHostPort(host, strconv.Itoa(int(port)))
	if first := claim(s.addresses, endpoint, path); first != "" {
		s.add(path, "duplicate address %s%s; list a host once, with all its roles", endpoint, s.seeAlso(first))
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		s.refuseReserved(ip, path)
	}
}

func (s *census) refuseReserved(ip netip.Addr, path string) {
	for _, res := range s.reserved {
		if res.prefix.Contains(ip) {
			s.add(path, "%s overlaps %s; set that to addresses outside the hosts' network", ip, res)
		}
	}
}

var networkName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

func (s *census) container(c Container, path string) {
	if c.Image != "" {
		validateImage(c.Image, path+".image", s.report)
	}
	if c.Hostname != "" && !isDNSLabel(c.Hostname) {
		s.add(path+".hostname", "%s must be at most %d lower-case letters, digits and dashes; a name with dots goes in fqdn", quote(c.Hostname), maxNodeName)
	}
	if c.FQDN != "" && (!isDNSName(c.FQDN) || !strings.Contains(c.FQDN, ".")) {
		s.add(path+".fqdn", "%s is not a full DNS name such as api.example.com", quote(c.FQDN))
	}
	targets := map[string]string{}
	for i, mount := range c.Mounts {
		path := item(path+".mounts", i)
		if first := claim(targets, mount.Target, path); first != "" {
			s.add(path, "%s is mounted twice%s", quote(mount.Target), s.seeAlso(first))
		}
	}
	s.containerNetwork(c.Network, path+".network")

	if c.Count == 0 || s.containers > maxContainers {
		return
	}
	if s.containers += min(c.Count, maxContainers+1); s.containers > maxContainers {
		s.add(path+".count", "the cluster exceeds the limit of %d containers", maxContainers)
		return
	}
	s.admit(c.Count, path+".count")
	for i, port := range c.Ports {
		path := item(path+".ports", i)
		if rival := s.ports.claim(port, path); rival != "" {
			s.add(path, "host port %d/%s is published twice%s", port.HostPort, port.Protocol, s.seeAlso(rival))
		}
	}
}

func (s *census) containerNetwork(network, path string) {
	switch {
	case s.failed(path):
	case network != "" && !networkName.MatchString(network):
		s.add(path, "%s is not the name of an engine network", quote(network))
	case network == "host" || network == "none":
		s.add(path, "nodes need addresses of their own, which the network %q does not give", network)
	case s.networkPath == "":
		s.network, s.networkPath = network, path
		if network != "" && s.spec.Engine.Subnet.IsValid() {
			s.add(path, "an existing network has its own subnet; remove this or %s%s", engineSubnetPath, s.seeAlso(engineSubnetPath))
		}
	case network != s.network:
		s.add(path, "all groups of containers must name the same network, or none%s", s.seeAlso(s.networkPath))
	}
}

func (s *census) countedNames(g HostGroup, prefix, groupPath string) {
	c, path := *g.counted(), child(groupPath, g.Driver())
	if len(g.Names) > 0 && len(g.Names) != c.Count {
		s.add(groupPath+".names", "needs one name for each %s: %d, not %d", g.Driver(), c.Count, len(g.Names))
	}
	if c.Count == 0 || s.containers > maxContainers {
		return
	}
	if c.FQDN != "" {
		if first := claim(s.fqdns, c.FQDN, path+".fqdn"); first != "" {
			s.add(path+".fqdn", "%s is used twice%s", c.FQDN, s.seeAlso(first))
		}
	}
	for i, name := range g.Names {
		if !isDNSLabel(strings.ToLower(name)) {
			s.add(item(groupPath+".names", i), "%s must be at most %d letters, digits and dashes", quote(name), maxNodeName)
		} else if first := claim(s.names, strings.ToLower(name), item(groupPath+".names", i)); first != "" {
			s.add(item(groupPath+".names", i), "the node name %s is used twice, ignoring case%s", name, s.seeAlso(first))
		}
	}
	if len(g.Names) > 0 || (c.Hostname == "" && s.failed("metadata.name")) {
		return
	}
	path += ".hostname"
	for index := range c.Count {
		name := c.nodeName(prefix, index)
		if len(name) > maxNodeName {
			s.add(path, "the node name %s is longer than %d characters", quote(name), maxNodeName)
		}
		if first := claim(s.names, name, path); first != "" {
			s.add(path, "the node name %s is used twice%s; choose another hostname", name, s.seeAlso(first))
		}
	}
}

// claim gives a thing to the field at path, or returns the field that has it already.
func claim(owners map[string]string, thing, path string) (first string) {
	if first = owners[thing]; first == "" {
		owners[thing] = path
	}
	return first
}

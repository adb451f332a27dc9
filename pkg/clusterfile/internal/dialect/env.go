package dialect

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	underscores  = strings.NewReplacer("-", "_", ".", "_")
)

// readEnv returns an env list, or nil, and its values by name. Its notes never show a value.
func (t *translator) readEnv(parent *object) (*yaml.Node, map[string]*yaml.Node) {
	path, values := parent.at("env"), map[string]*yaml.Node{}
	if env := parent.get("env"); env != nil && env.Kind == yaml.MappingNode {
		t.refuse(env.Line, path, "must be a list of NAME=value, as in %s: start each entry with a dash", t.from)
		return nil, values
	}
	var entries []*yaml.Node
	for _, entry := range parent.scalars("env") {
		name, value, ok := strings.Cut(entry.Value, "=")
		switch {
		case !ok:
			t.notice(entry.Line, path, "an entry with no = is not used; put one that has a comma in quotes")
			continue
		case !variableName.MatchString(name):
			entries = append(entries, entry) // to be refused
			continue
		case t.from == Sealos && strings.HasPrefix(name, "SEALOS_SYS"):
			t.notice(entry.Line, path, "%.80s is not used: names that start with SEALOS_SYS are reserved", name)
			continue
		}
		if ours := underscores.Replace(name); ours != name {
			t.notice(entry.Line, path, "%.80s becomes %.80s, a name that a shell can read", name, ours)
			name = ours
		}
		if earlier := values[name]; earlier != nil {
			t.notice(entry.Line, path, "%.80s replaces its value of line %d; the two do not make a list", name, earlier.Line)
		}
		if t.from == Sealer && strings.Contains(value, ";") {
			t.notice(entry.Line, path, "%.80s is one text; its semicolons do not make a list", name)
		}
		values[name] = text(value, entry.Line)
		entries = append(entries, text(name+"="+value, entry.Line))
	}
	if len(entries) == 0 {
		return nil, values
	}
	return list(entries[0].Line, entries...), values
}

// variable returns the value of a cluster's variable, or nil if it is absent or empty.
func (t *translator) variable(name string) *yaml.Node {
	if value := cmp.Or(t.flagEnv[name], t.env[name]); !isEmpty(value) {
		return value
	}
	return nil
}

// adopt gives a field of the spec the value of a variable that meant the same to the other tool.
func (t *translator) adopt(name, field string) {
	if value := t.variable(name); value != nil {
		put(t.spec, field, value)
		t.notice(value.Line, "spec.env", "%s sets spec.%s", name, field)
	}
}

// plainVariable says that a variable has lost the meaning it had to the other tool.
func (t *translator) plainVariable(name, why string) {
	if value := t.variable(name); value != nil {
		t.notice(value.Line, "spec.env", "%s is only passed on to commands and templates: %s", name, why)
	}
}

func (t *translator) adoptSealosEnv() {
	t.adopt("criData", "containerRuntime.dataRoot")
	t.adopt("defaultVIP", "api.vip")
	t.adopt("registryPort", "clusterRegistry.port")
	for _, name := range []string{"registryDomain", "registryUsername", "registryPassword", "registryData", "registryConfig"} {
		t.plainVariable(name, whyOwnRegistry)
	}
	t.plainVariable("sandboxImage", "the base image has the pause image; spec.containerRuntime.sandboxImage names another")
	t.plainVariable("disableApparmor", "containerd's settings go in spec.containerRuntime.config")
}

func (t *translator) adoptSealerEnv() {
	t.adopt("PodCIDR", "network.podSubnet")
	t.adopt("SvcCIDR", "network.serviceSubnet")
	if names := t.variable("CertSANs"); names != nil {
		t.addCertSANs(texts(names.Line, split(names.Value, ",; ")...).Content)
		t.notice(names.Line, "spec.env", "CertSANs sets spec.api.certSANs")
	}
	t.plainVariable("IPv6DualStack", "a cluster is dual-stack when PodCIDR and SvcCIDR each name two subnets")
	t.plainVariable("UseIPasNodeName", "nodes are named after their hosts, or by a group's names")
}

// noticeGroupEnv names the settings that the other tool's scripts would have read host by host.
func (t *translator) noticeGroupEnv(values map[string]*yaml.Node, path string) {
	for _, name := range []string{"criData", "registryData", "registryConfig", "sandboxImage", "disableApparmor"} {
		if value := values[name]; value != nil && t.from == Sealos {
			t.notice(value.Line, path, "%s is only passed on to commands and templates: the runtime and the registry are set up alike on all hosts", name)
		}
	}
}

func (t *translator) addCertSANs(names []*yaml.Node) {
	if earlier := find(t.spec, "api.certSANs"); earlier != nil {
		names = slices.Concat(earlier.Content, names)
	}
	if len(names) > 0 {
		put(t.spec, "api.certSANs", list(names[0].Line, names...))
	}
}

// setSubnet puts a subnet in the spec, over any from a place that counts for less.
func (t *translator) setSubnet(field string, subnet *yaml.Node) {
	if earlier := find(t.spec, "network."+field); subnet != nil && earlier != nil && earlier.Value != subnet.Value {
		t.notice(earlier.Line, "spec.network."+field, "%.100s is not used: the subnet on line %d counts", earlier.Value, subnet.Line)
	}
	put(t.spec, "network."+field, subnet)
}

// completeNetwork runs when every document has had its say.
func (t *translator) completeNetwork() {
	// Their default is wider than ours, and the images of pod networks assume it.
	if find(t.spec, "network.podSubnet") == nil {
		put(t.spec, "network.podSubnet", text("100.64.0.0/10", t.spec.Line))
	}
	for _, field := range []string{"network.podSubnet", "network.serviceSubnet"} {
		if subnets := find(t.spec, field); subnets != nil {
			t.clearHostBits(subnets, "spec."+field)
		}
	}
	if t.from == Sealer {
		used, other := "IPvsVIPv4", "IPvsVIPv6"
		if first, _, _ := strings.Cut(textOf(find(t.spec, "network.serviceSubnet")), ","); strings.Contains(first, ":") {
			used, other = other, used
		}
		t.adopt(used, "api.vip")
		t.plainVariable(other, "the VIP has the family of the first service subnet")
	}
}

// clearHostBits reads 10.96.0.1/22 as kubeadm does.
func (t *translator) clearHostBits(subnets *yaml.Node, path string) {
	parts := split(subnets.Value, ",")
	for i, part := range parts {
		if subnet, err := netip.ParsePrefix(part); err == nil && subnet != subnet.Masked() {
			parts[i] = subnet.Masked().String()
			subnets.Value = strings.Join(parts, ",")
			t.notice(subnets.Line, path, "%s is read as %s", part, parts[i])
		}
	}
}

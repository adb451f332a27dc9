package clusterfile

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/slipway/slipway/internal/output/suggest"
)

// Includes reports whether the scope chooses a host, whose node has the given name. An empty
// scope chooses every host.
func (s Scope) Includes(host Host, nodeName string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(entry string) bool {
		if key, value, isLabel := strings.Cut(entry, "="); isLabel {
			return host.hasLabel(key, value)
		}
		if role := Role(""); role.parse(entry) == nil {
			return slices.Contains(host.Roles, role)
		}
		return strings.EqualFold(entry, nodeName) || host.isAt(entry)
	})
}

// hasLabel counts the labels that stand for roles, by which many choose nodes.
func (h Host) hasLabel(key, value string) bool {
	if held, found := h.Labels[key]; found {
		return held == value
	}
	var role Role
	name, isRole := strings.CutPrefix(key, "node-role.kubernetes.io/")
	return isRole && value == "" && role.parse(name) == nil && slices.Contains(h.Roles, role)
}

// isAt reports whether an entry such as those of ips covers the host.
func (h Host) isAt(entry string) bool {
	r, err := parseRange(entry)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(h.Address) // a name is in no range
	listed := r.contains(ip) || (r.name != "" && r.name == h.Address)
	if r.port != 0 {
		return listed && int(r.port) == h.Port
	}
	return listed || slices.ContainsFunc(h.NodeIPs, r.contains)
}

// validate refuses only what is clearly a mistake: a name that the file does not know may be
// an SSH host's own, or that of a node yet to be added. It also splits a|b.
func (s *Scope) validate(nodeNames []string, path string, r *report) {
	*s = splitAlternatives(*s, func(entry string) (string, error) { return entry, checkScopeEntry(entry, nodeNames) }, path, r)
}

func checkScopeEntry(entry string, nodeNames []string) error {
	if key, value, isLabel := strings.Cut(entry, "="); isLabel {
		return checkLabel(key, value)
	}
	word := strings.ToLower(entry)
	switch {
	case entry == "":
		return errors.New("is empty; give a role, a node name, an address, a range or label=value")
	case slices.Contains(roleNames(), entry):
		return nil
	case slices.Contains(nodeNames, word) && !slices.Contains(roleNames(), word):
		return nil
	case word == "all" || word == "*":
		return fmt.Errorf("%s is not a role; for every node write [master, node]", quote(entry))
	case strings.Contains(entry, ","):
		return fmt.Errorf("%s must be one entry; write several as a list, [a, b]", quote(entry))
	}
	if role, ok := misspeltRole(word); ok {
		return fmt.Errorf("unknown role %s; did you mean %q? If it is a host's name, give its address instead", quote(entry), role)
	}
	_, err := checkedRange(entry)
	return err
}

// misspeltRole is stricter than a suggestion, since node1, master-a and docker are fair names.
func misspeltRole(word string) (string, bool) {
	role, near := suggest.Nearest(word, roleNames())
	if !near || strings.ContainsAny(word, "0123456789") {
		return "", false
	}
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
	return role, levenshtein.ComputeDistance(word, role) <= max(1, len(role)/6) || slices.Equal(letters(word), letters(role))
}

// nodeNames returns the names that the file gives its hosts, even if it has faults.
func (c *Clusterfile) nodeNames() []string {
	var names []string
	for _, group := range c.Spec.Hosts {
		for _, name := range slices.Concat(group.Names, group.IPs) {
			names = append(names, strings.ToLower(name))
		}
		if group.Container != nil {
			names = append(names, group.Container.Hostname)
		}
	}
	return names
}

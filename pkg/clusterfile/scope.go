package clusterfile

import (
	"slices"
	"strings"
)

// Includes reports whether the scope chooses a host, whose node has the given name. An empty
// scope chooses every host.
func (s Scope) Includes(host Host, nodeName string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(entry string) bool {
		if key, value, isLabel := strings.Cut(entry, "="); isLabel {
			held, found := host.Labels[key]
			return found && held == value
		}
		if role := Role(""); role.parse(entry) == nil {
			return slices.Contains(host.Roles, role)
		}
		addresses, port, _ := parseAddresses(entry)
		return entry == nodeName || (slices.Contains(addresses, host.Address) && (port == 0 || int(port) == host.Port))
	})
}

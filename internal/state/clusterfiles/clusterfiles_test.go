package clusterfiles

import (
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestExpandRange(t *testing.T) {
	for entry, want := range map[string]string{
		"192.0.2.9-192.0.2.11":     "192.0.2.9 192.0.2.10 192.0.2.11",
		"192.0.2.9-192.0.2.9":      "192.0.2.9",
		"192.0.2.1-192.0.2.2:2222": "192.0.2.1:2222 192.0.2.2:2222",
		"2001:db8::1-2001:db8::2":  "2001:db8::1 2001:db8::2",
		"Demo-node-1":              "Demo-node-1",
		"192.0.2.2-192.0.2.1":      "192.0.2.2-192.0.2.1",
	} {
		if got := strings.Join(ExpandRange(entry), " "); got != want {
			t.Errorf("%s: got %s, want %s", entry, got, want)
		}
	}
}

func TestAnUnlistedHostHasTheSettingsOfTheSpec(t *testing.T) {
	c := loadText(t, resizable+"  sysctls: {vm.max_map_count: 262144}\n  env: [A=b]")
	c.Spec.SSH.Bastion = []clusterfile.Bastion{{Host: "gate.example.com"}}
	roles := []clusterfile.Role{clusterfile.RoleNode}
	same(t, clusterfile.Host{
		Driver: clusterfile.DriverSSH, Address: "2001:db8::9", Port: 2200, Roles: roles, Env: clusterfile.Env{"A": "b"},
		SSH: c.Spec.SSH, Sysctls: map[string]string{"vm/max_map_count": "262144"},
	}, HostAt(c, "2001:DB8::9", 0, roles))
	same(t, uint16(2022), HostAt(c, "a.example.com", 2022, nil).SSH.Port)
	same(t, "not an address", HostAt(c, "not an address", 22, nil).String())
}

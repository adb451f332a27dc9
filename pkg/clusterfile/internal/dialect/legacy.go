package dialect

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// readLegacy reads the fields of sealer's first Cluster, which had masters and nodes for hosts.
func (t *translator) readLegacy(spec *object) {
	network := spec.object("network")
	t.setSubnet("podSubnet", network.scalar("podCIDR"))
	t.setSubnet("serviceSubnet", network.scalar("svcCIDR"))
	network.close()
	t.addCertSANs(spec.scalars("certSANS"))

	provider := spec.scalar("provider")
	kind := strings.ToUpper(textOf(provider))
	if kind != "" && kind != "BAREMETAL" && kind != "CONTAINER" {
		t.refuse(provider.Line, "spec.provider", "Slipway does not create machines at a cloud provider (%.80s); "+
			"create them first, set provider to BAREMETAL, and list their addresses under masters.ipList and nodes.ipList", provider.Value)
	}
	for _, key := range []string{"masters", "nodes"} {
		machines := spec.object(key)
		like := host{group: mapping(machines.line), master: key == "masters", worker: key == "nodes", labels: map[string]*yaml.Node{}}
		if kind == "CONTAINER" {
			t.readContainers(machines, like)
		} else {
			t.addHosts(like, machines.scalars("ipList"))
			for _, field := range []string{"count", "cpu", "memory", "systemDisk", "dataDisks"} {
				machines.skip(field, "the hosts are those of ipList, as they are")
			}
		}
		machines.close()
	}
	if kind == "CONTAINER" {
		t.notice(provider.Line, "spec.provider", "the nodes are containers of Slipway's own node image, which need no ssh")
	}
}

func (t *translator) readContainers(machines *object, h host) {
	machines.skip("ipList", "containers get their addresses from the engine")
	machines.skip("systemDisk", "containers share the engine's disk")
	machines.skip("dataDisks", "containers share the engine's disk")
	count, cpus, memory := machines.scalar("count"), machines.scalar("cpu"), machines.scalar("memory")
	if count == nil {
		return
	}
	put(h.group, "container.count", count)
	put(h.group, "container.cpus", cpus)
	if memory != nil && strings.Trim(memory.Value, "0123456789") == "" {
		memory = text(memory.Value+"Gi", memory.Line)
	}
	put(h.group, "container.memory", memory)
	t.hosts = append(t.hosts, &h)
}

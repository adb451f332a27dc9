package twin

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// A twin has this many workers of each kind, which lets three replicas stay apart, unless that makes too many.
const workersOfAKind, manyWorkers = 3, 6

var notInLabel = regexp.MustCompile(`[^a-z0-9-]+`)

// node is a host that the twin has a container for.
type node struct {
	clusterfile.Host
	// original is its real name, if that is known, and name the container's.
	original, name string
}

// chooseNodes keeps all masters, and of the workers a few of each kind.
func (t *Twin) chooseNodes(file *clusterfile.Clusterfile, record *records.Record) []node {
	var all []node
	taken := map[string]bool{}
	for _, host := range file.Hosts() {
		recorded, _ := record.NodeAt(records.Login{Address: host.Address, Port: host.Port})
		each := node{Host: host, original: cmp.Or(host.Name, recorded.Name)}
		if each.original == "" {
			t.differs("hosts that have no names in the Clusterfile are named after their addresses")
		}
		stem := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(cmp.Or(each.original, "host-"+host.String())), "-"), "-")
		stem = strings.TrimRight(stem[:min(len(stem), 63)], "-")
		for each.name = stem; taken[each.name]; {
			each.name = fmt.Sprintf("%.55s-%d", stem, len(all))
			stem += "x"
		}
		if each.original != "" && each.name != each.original {
			t.differs("a container's name has no dots, so the nodes have dashes there")
		}
		all, taken[each.name] = append(all, each), true
	}
	chosen := sample(file, all, workersOfAKind)
	if len(slices.DeleteFunc(slices.Clone(chosen), func(n node) bool { return n.IsMaster() })) > manyWorkers {
		chosen = sample(file, all, 1)
	}
	if len(chosen) < len(all) {
		t.differs("it has %d of the %d nodes: workers with the same settings are scaled down", len(chosen), len(all))
	}
	return chosen
}

// sample keeps a number of each kind of worker. Workers are of one kind if they have the same settings, hooks and files.
func sample(file *clusterfile.Clusterfile, all []node, most int) (chosen []node) {
	counts := map[string]int{}
	for _, each := range all {
		var scopes []bool
		for _, hook := range file.Plugins {
			scopes = append(scopes, hook.Spec.Scope.Includes(each.Host, each.original))
		}
		for _, copied := range file.Spec.Files {
			scopes = append(scopes, copied.Scope.Includes(each.Host, each.original))
		}
		kind := fmt.Sprintln(each.Roles, each.Labels, each.Taints, each.Env, each.KubeletArgs, scopes)
		if counts[kind]++; each.IsMaster() || counts[kind] <= most {
			chosen = append(chosen, each)
		}
	}
	return chosen
}

// groupOf leaves out the variables that the node has only from shared, which is its own file's spec.env.
func (t *Twin) groupOf(n node, shared clusterfile.Env) clusterfile.HostGroup {
	group := clusterfile.HostGroup{
		Roles: n.Roles, Names: []string{n.name}, Labels: n.Labels, Taints: n.Taints, KubeletExtraArgs: n.KubeletArgs,
		Env: clusterfile.Env{}, Sysctls: map[string]string{}, Container: &clusterfile.Container{Count: 1},
	}
	for name, value := range n.Env {
		if common, set := shared[name]; !set || common != value {
			group.Env[name] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(n.Sysctls)) {
		if strings.HasPrefix(key, "net/") && !strings.HasPrefix(key, "net/core/") && !strings.HasPrefix(key, "net/netfilter/") {
			group.Sysctls[key] = n.Sysctls[key]
		} else {
			t.differs("the sysctl %s is not set: the nodes share this machine's kernel", strings.ReplaceAll(key, "/", "."))
		}
	}
	if n.GPU != "" {
		t.differs("no node has a GPU")
	}
	if own := n.Container; own != nil {
		group.Container.Image, group.Container.CPUs, group.Container.Memory = own.Image, own.CPUs, own.Memory
		for _, mount := range own.Mounts {
			if !mount.ReadOnly {
				t.differs("the mount %s is read-only, since its data is the real one", mount.Target)
			}
			mount.ReadOnly = true
			group.Container.Mounts = append(group.Container.Mounts, mount)
		}
		if len(own.Ports) > 0 {
			t.differs("container.ports are not published")
		}
	}
	return group
}

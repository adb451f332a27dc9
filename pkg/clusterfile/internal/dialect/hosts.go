package dialect

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const roleLabel = "node-role.kubernetes.io/"

// host is one entry of a group. sealer's plugins change single hosts, so groups are taken
// apart, and writeHosts puts together again those that are still alike.
type host struct {
	// group holds the fields of slipway/v1 that the hosts of a group always share.
	group   *yaml.Node
	address *yaml.Node // nil for containers
	name    *yaml.Node

	master, worker bool
	labels         map[string]*yaml.Node
	taints         []*yaml.Node
}

func (t *translator) readGroup(group *object) {
	defer group.close()
	t.meansHosts = true
	like := host{group: mapping(group.line), labels: map[string]*yaml.Node{}}
	if ssh := t.readSSH(group.object("ssh")); len(ssh.Content) > 0 {
		put(like.group, "ssh", ssh)
	}
	env, variables := t.readEnv(group)
	put(like.group, "env", env)
	t.noticeGroupEnv(variables, group.at("env"))
	if t.from == Sealos {
		t.readSealosRoles(group, &like)
	} else {
		t.readSealerRoles(group, &like)
		for key, value := range pairs(t.open(group.get("labels"), group.at("labels"), group.line).node) {
			like.labels[key.Value] = value
		}
		for _, taint := range group.scalars("taints") {
			t.taint(&like, taint, group.at("taints"))
		}
	}

	addresses := group.scalars("ips")
	switch {
	case len(addresses) == 0:
		t.notice(group.line, group.path, "has no addresses and is left out")
	case !like.master && !like.worker:
		t.notice(group.line, group.path, "has neither the role master nor node, so its hosts are left alone")
	default:
		t.addHosts(like, addresses)
	}
}

func (t *translator) addHosts(like host, addresses []*yaml.Node) {
	port := cmp.Or(textOf(find(like.group, "ssh.port")), textOf(find(t.spec, "ssh.port")), "22")
	for _, address := range addresses {
		h := like
		h.address, h.labels, h.taints = address, maps.Clone(like.labels), slices.Clone(like.taints)
		t.hosts = append(t.hosts, &h)
		name, _, err := net.SplitHostPort(address.Value)
		if net.ParseIP(cmp.Or(name, address.Value)).IsLoopback() {
			t.noticeOnce(address.Line, "spec.hosts", "Slipway reaches its own machine over SSH too, so that needs sshd and a login")
		}
		if err != nil && port != "22" && t.from == Sealos {
			t.noticeOnce(address.Line, "spec.hosts", "an address with no port is reached on ssh.port, %.10s; sealos would use 22", port)
		}
	}
}

func (t *translator) readSealosRoles(group *object, h *host) {
	for _, role := range group.scalars("roles") {
		switch path := group.at("roles"); role.Value {
		case "master":
			h.master = true
		case "node":
			h.worker = true
		case "amd64", "arm64":
			t.noticeOnce(role.Line, path, "the roles amd64 and arm64 are not used: Slipway asks each host what it is")
		case "registry":
			t.noticeOnce(role.Line, path, "the role registry is not used: Slipway's registry runs on every master")
		default:
			t.noticeOnce(role.Line, path, "the role %.80q is not used, as Slipway has only master and node%s", role.Value, didYouMean(role.Value, []string{"master", "node"}))
		}
	}
}

func (t *translator) readSealerRoles(group *object, h *host) {
	for _, role := range group.scalars("roles") {
		switch path := group.at("roles"); role.Value {
		case "master", "node":
			h.master = h.master || role.Value == "master"
			t.noticeOnce(role.Line, path, "masters get the label %scontrol-plane, and the roles master and node give no label of their own", roleLabel)
		default:
			h.labels[roleLabel+role.Value] = text("", role.Line)
			t.noticeOnce(role.Line, path, "the role %.80q becomes the label %s%.80s%s", role.Value, roleLabel, role.Value, didYouMean(role.Value, []string{"master", "node"}))
		}
	}
	h.worker = !h.master
}

// splitTaint takes key=value:Effect, key:Effect or key apart.
func splitTaint(taint string) (key, effect string) {
	pair, effect, _ := strings.Cut(taint, ":")
	key, _, _ = strings.Cut(pair, "=")
	return key, effect
}

// taint adds a taint to a host or, if it ends in a dash, takes one off.
func (t *translator) taint(h *host, taint *yaml.Node, path string) {
	spelt, removes := strings.CutSuffix(taint.Value, "-")
	key, effect := splitTaint(spelt)
	before := len(h.taints)
	h.taints = slices.DeleteFunc(h.taints, func(held *yaml.Node) bool {
		heldKey, heldEffect := splitTaint(held.Value)
		return heldKey == key && (heldEffect == effect || removes && effect == "")
	})
	switch {
	case !removes:
		h.taints = append(h.taints, taint)
	case h.master && (key == roleLabel+"master" || key == roleLabel+"control-plane") && (effect == "" || effect == "NoSchedule"):
		h.worker = true
		t.noticeOnce(taint.Line, path, "%.200s gives the masters that it names the role node too, so that they run workloads", taint.Value)
	case len(h.taints) == before:
		t.noticeOnce(taint.Line, path, "%.200s is not used: the node gets no such taint", taint.Value)
	}
}

func (h *host) isLike(other *host) bool {
	sameText := func(a, b *yaml.Node) bool { return a.Value == b.Value }
	return h.group == other.group && h.worker == other.worker && (h.name == nil) == (other.name == nil) &&
		maps.EqualFunc(h.labels, other.labels, sameText) && slices.EqualFunc(h.taints, other.taints, sameText)
}

func (t *translator) writeHosts() {
	if len(t.hosts) == 0 {
		if len(t.Refusals) == 0 && t.from != Sealer && !t.meansHosts {
			group := mapping(t.spec.Line)
			put(group, "roles", texts(t.spec.Line, "master"))
			put(group, "local", text("true", t.spec.Line))
			put(t.spec, "hosts", list(t.spec.Line, group))
			t.notice(t.spec.Line, "spec.hosts", "there are no hosts, so the machine that runs Slipway is the only master, as with %s", t.from)
		} else if len(t.Refusals) == 0 {
			t.refuse(t.spec.Line, "spec.hosts", "there are no hosts, and Slipway never installs on its own machine unasked; "+
				"list the addresses, with the roles master and node, or try a cluster of containers: slipway apply --masters 1")
		}
		return
	}
	groups := list(t.hosts[0].group.Line)
	var group *yaml.Node
	for i, h := range t.hosts {
		if i == 0 || !h.isLike(t.hosts[i-1]) {
			group = h.newGroup()
			groups.Content = append(groups.Content, group)
		}
		appendTo(group, "ips", h.address)
		appendTo(group, "names", h.name)
	}
	put(t.spec, "hosts", groups)

	takesAll := func(h *host) bool {
		return h.worker && !slices.ContainsFunc(h.taints, func(n *yaml.Node) bool { return !strings.HasSuffix(n.Value, ":PreferNoSchedule") })
	}
	if len(t.hosts) > 1 && !slices.ContainsFunc(t.hosts, takesAll) {
		t.notice(groups.Line, "spec.hosts", "the masters run workloads, as there is no untainted worker; %s would keep them off", t.from)
	}
}

func (h *host) newGroup() *yaml.Node {
	line := h.group.Line
	group := mapping(line)
	group.Content = slices.Clone(h.group.Content)
	if h.master {
		appendTo(group, "roles", text("master", line))
	}
	if h.worker {
		appendTo(group, "roles", text("node", line))
	}
	for _, taint := range h.taints {
		appendTo(group, "taints", taint)
	}
	labels := mapping(line)
	for _, key := range slices.Sorted(maps.Keys(h.labels)) {
		labels.Content = append(labels.Content, text(key, h.labels[key].Line), h.labels[key])
	}
	put(group, "labels", labels)
	return group
}

func appendTo(n *yaml.Node, key string, item *yaml.Node) {
	switch items := find(n, key); {
	case item == nil:
	case items == nil:
		put(n, key, list(item.Line, item))
	default:
		items.Content = append(items.Content, item)
	}
}

package dialect

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// readHostLines carries a HOSTNAME, LABEL or TAINT plugin over to the hosts that its lines name.
func (t *translator) readHostLines(kind, data *yaml.Node) {
	const path = "Plugin.spec.data"
	t.notice(kind.Line, "Plugin", "%s, whatever the action", map[string]string{
		"HOSTNAME": "HOSTNAME names the Kubernetes nodes and leaves the machines' own names alone",
		"LABEL":    "LABEL becomes the hosts' labels, which they have from the start",
		"TAINT":    "TAINT becomes the hosts' taints, which they have from the start",
	}[kind.Value])

	for i, entry := range strings.Split(textOf(data), "\n") {
		words := strings.Fields(entry)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		line := data.Line
		if data.Style&yaml.LiteralStyle != 0 {
			line += 1 + i
		}
		hosts, ok := t.hostsAt(words[0])
		if !ok || len(words) < 2 || kind.Value == "HOSTNAME" && len(words) > 2 {
			t.refuse(line, path, "each line must be an address, a space and a %s", strings.ToLower(kind.Value))
			continue
		}
		if len(hosts) == 0 {
			t.notice(line, path, "the line is not used: the cluster has no host at %.200s", words[0])
		}
		for _, h := range hosts {
			for _, value := range split(strings.Join(words[1:], ","), ",") {
				switch kind.Value {
				case "HOSTNAME":
					h.name = text(value, line)
				case "LABEL":
					key, value, _ := strings.Cut(value, "=")
					h.labels[key] = text(value, line)
				case "TAINT":
					t.taint(h, text(value, line), path)
				}
			}
		}
	}
}

// hostsAt returns the hosts at addresses and ranges that commas join.
func (t *translator) hostsAt(addresses string) (hosts []*host, ok bool) {
	for _, entry := range split(addresses, ",") {
		first, last, ok := addressRange(entry)
		if !ok {
			return nil, false
		}
		for _, h := range t.hosts {
			if ip, end, ok := addressRange(textOf(h.address)); ok && !ip.Less(first) && !last.Less(end) {
				hosts = append(hosts, h)
			}
		}
	}
	return hosts, true
}

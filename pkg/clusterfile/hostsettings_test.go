package clusterfile

import (
	"fmt"
	"strings"
	"testing"
)

func numbered(format string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(entries, ", ")
}

// crowd has 5,000 hosts in its first group.
func crowd(spec, group string) string {
	return "{apiVersion: slipway/v1, kind: Cluster, metadata: {name: big}, spec: {image: a, " + spec +
		" hosts: [{roles: [master], ips: [" + numbered("127.%[1]d.0.1-127.%[1]d.3.232", 5) + "], " + group + "}]}}"
}

func TestSettingsThatMultiplyByHostsHaveALimit(t *testing.T) {
	mustLoad(t, crowd("env: ["+numbered("V%d=x", 50)+"],", "labels: {"+numbered("l%d: x", 50)+"}"))
	for name, text := range map[string]string{
		"labels":       crowd("", "labels: {"+numbered("l%d: x", 20000)+"}"),
		"taints":       crowd("", "taints: ["+numbered("t%d=x:NoSchedule", 101)+"]"),
		"two kinds":    crowd("env: ["+numbered("V%d=x", 50)+"],", "kubeletExtraArgs: {"+numbered("f%d: x", 51)+"}"),
		"a long value": crowd("", "env: [V="+strings.Repeat("x", 14<<10)+"]"),
		"aliases":      crowd("hostAliases: ["+numbered("{ip: 192.0.2.1, hostnames: a%d}", 101)+"],", ""),
		"files":        crowd("files: ["+numbered("{from: a, to: /a%d}", 101)+"],", ""),
		"many groups": "{apiVersion: slipway/v1, kind: Cluster, metadata: {name: big}, spec: {image: a, env: [" + numbered("V%d=x", 1000) +
			"], hosts: [" + numbered("{roles: [master], ips: [h%d.invalid]}", 600) + "]}}",
	} {
		_, err := Load(strings.NewReader(text), LoadOptions{})
		if strings.Count(fmt.Sprint(err), "exceeds the limit of 500000 settings") != 1 {
			t.Errorf("%s: got %.300v", name, err)
		}
	}
}

func TestTheHostsOfAGroupShareItsSettingsButNotWithTheFile(t *testing.T) {
	c := mustLoad(t, crowd("env: [A=1], ssh: {hostKeys: [SHA256:"+strings.Repeat("A", 43)+"]},", "labels: {a: b}, taints: [t=x:NoSchedule]"))
	hosts := c.Hosts()
	first, last := hosts[0], hosts[len(hosts)-1]
	first.Labels["a"], first.Env["A"] = "changed", "changed"
	if last.Labels["a"] != "changed" || last.Env["A"] != "changed" || &first.Taints[0] != &last.Taints[0] || &first.SSH.HostKeys[0] != &last.SSH.HostKeys[0] {
		t.Error("each host has a copy of its own")
	}
	if c.Spec.Hosts[0].Labels["a"] != "b" || c.Spec.Env["A"] != "1" {
		t.Error("the file was changed")
	}
}

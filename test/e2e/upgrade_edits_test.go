//go:build e2e && full

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

const schedulerManifest = "/etc/kubernetes/manifests/kube-scheduler.yaml"

// handEdit is something that a person has changed. The copy of it, on node, must have the content.
type handEdit struct{ node, name, content string }

func (c *cluster) editFile(t *testing.T, node, file, expression string) handEdit {
	t.Helper()
	// kubelet would take sed's own temporary file for a static pod.
	return handEdit{node, file, c.on(t, node, "sed '"+expression+"' "+file+" >/root/edit && ! cmp -s /root/edit "+file+" && mv /root/edit "+file+" && cat "+file)}
}

// editByHand changes the master in whose turn the upgrade is killed, and nodes whose turns come later.
func (c upgradedCluster) editByHand(t *testing.T) []handEdit {
	proxy := c.kubectl(t, "get", "configmap", "kube-proxy", "--namespace", "kube-system", "--output", "yaml")
	c.feed(t, strings.Replace(proxy, "configSyncPeriod: 0s", "configSyncPeriod: 9m", 1), "kubectl", "replace", "-f", "-").expect(t, 0)
	return []handEdit{
		c.editFile(t, c.masters[1], schedulerManifest, "s/cpu: 100m/cpu: 101m/"),
		c.editFile(t, c.masters[2], "/var/lib/kubelet/kubeadm-flags.env", `s/"$/ --v=1"/`),
		c.editFile(t, c.workers[0], "/var/lib/kubelet/config.yaml", "$ a maxPods: 99"),
		{c.masters[0], "the ConfigMap kube-system/kube-proxy", "configSyncPeriod: 9m"},
	}
}

// wantKept wants the plan and the warnings to name these edits and no others, and the copies where they say.
func (c *cluster) wantKept(t *testing.T, edits []handEdit, plan, log string) {
	t.Helper()
	const copyPath = `(/etc/slipway/edited/[\w.-]+)`
	var copies []string
	for _, edit := range edits {
		found := regexp.MustCompile(`replace ` + regexp.QuoteMeta(edit.name) + ` \(edited by hand; the old one is kept as ` + copyPath).FindStringSubmatch(plan)
		if found == nil {
			t.Errorf("the plan does not name %s:\n%s", edit.name, plan)
			continue
		}
		copies = append(copies, found[1])
		wantWords(t, c.on(t, edit.node, "cat "+found[1]), edit.content)
		wantWords(t, log, edit.node+" keeps the old one as "+found[1])
	}
	for _, named := range regexp.MustCompile(copyPath).FindAllString(plan+log, -1) {
		if !slices.Contains(copies, named) {
			t.Errorf("%s is of nothing that was edited:\n%s\n%s", named, plan, log)
			return
		}
	}
}

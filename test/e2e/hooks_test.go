//go:build e2e && full

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const hooksSpec = `
  image: [kubernetes:v1.34.3, e2e/patch:1, e2e/network:1]
  network: {cni: none}
  files:
    - {from: notes, to: /opt/notes, mode: 0600, scope: node}
    - {from: notes/issue, to: /etc/}
  hosts:
    - {roles: [master], ips: [%s], names: [one]}
    - {roles: [node], ips: [%s], names: [two], env: [RACK=7]}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: gate}
spec: {action: pre-guest, scope: master, data: "echo the gate is shut; test -e /var/log/gate-open"}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: cluster}
spec:
  action: [pre-install, pre-guest, post-install, pre-scaleup, post-scaleup, pre-reset, post-reset]
  data: echo "$(date +%%s%%N) $SLIPWAY_ACTION:$SLIPWAY_NODE:$(test -e /etc/kubernetes/kubelet.conf && echo joined)" >>/var/log/hooks
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: workers}
spec:
  action: [pre-init-host, post-init-host, pre-clean-host, post-clean-host]
  scope: node
  data: echo "$(date +%%s%%N) $SLIPWAY_ACTION:$SLIPWAY_NODE:$(test -e /etc/kubernetes/kubelet.conf && echo joined)" >>/var/log/hooks
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: take the network away}
spec: {action: pre-clean-host, data: "ip route flush proto 99; rm /etc/cni/net.d/10-test.conflist"}
`

func TestHooksFilesPatchesAndOwnPodNetwork(t *testing.T) {
	registry := shopRegistry(t)
	shell{}.buildImage(t, registry, "network")
	shell{}.buildImage(t, registry, "patch")
	registry.Stop()
	hosts := startHosts(t, 2)
	master, worker := hostContainer(hosts[0]), hostContainer(hosts[1])
	before := []string{hostListing(t, hosts[0]), hostListing(t, hosts[1])}
	c := newHostCluster(t, "hooks", fmt.Sprintf(hooksSpec, hosts[0], hosts[1]))
	writeFile(t, filepath.Join(filepath.Dir(c.file), "notes", "issue"), "ours")
	writeFile(t, filepath.Join(filepath.Dir(c.file), "notes", "deep", "it's $(here)"), "text")
	issue := c.on(t, master, "cat /etc/issue")

	failed := c.applyFails(t, 1).Error
	wantEqual(t, "where", failed.Phase+" on "+failed.Node, "pre-guest on one")
	wantWords(t, failed.Message, "gate", "exited with 1", "the gate is shut")
	wantEqual(t, "Ready without a pod network", c.get(t, `{.items[*].status.conditions[?(@.type=="Ready")].status}`, "nodes"), "False False")

	c.on(t, master, "touch /var/log/gate-open")
	wantReady(t, c.apply(t), 2)
	wantEqual(t, "changed by a third apply", c.apply(t).Changed, false)
	wantEqual(t, "the worker's files", c.on(t, worker, "stat -c '%a %n' /opt/notes/issue /opt/notes/deep/*"), "600 /opt/notes/issue\n600 /opt/notes/deep/it's $(here)")
	wantEqual(t, "the master's files", c.on(t, master, "cat /etc/issue; ls /opt/notes 2>/dev/null || true"), "ours")
	wantEqual(t, "the patch on the master", c.on(t, master, "patched-in; cat /var/log/patch-runs"), "from the patch\nmaster in rack none")
	wantEqual(t, "the patch on the worker", c.on(t, worker, "patched-in; cat /var/log/patch-runs"), "from the patch\nnode in rack 7")

	c.must(t, "slipway", "reset", "--yes", "--cluster", c.name)
	notes := strings.Split(c.on(t, master, "cat /var/log/hooks")+"\n"+c.on(t, worker, "cat /var/log/hooks"), "\n")
	slices.Sort(notes)
	for i, note := range notes {
		_, notes[i], _ = strings.Cut(note, " ")
	}
	wantEqual(t, "hooks", strings.Join(notes, " "), "pre-install:one: pre-init-host:two: post-init-host:two:joined pre-guest:one:joined post-install:one:joined "+
		"pre-reset:one:joined pre-clean-host:two:joined post-clean-host:two: post-reset:one:")
	wantEqual(t, "the file that was replaced", c.on(t, master, "cat /etc/issue"), issue)
	for i, host := range hosts {
		wantSameListing(t, host, before[i])
	}
}

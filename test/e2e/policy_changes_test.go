//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// The cluster begins on a base without the enforcer, as the release's did. Its hosts are in two subnets, and so use VXLAN.
func TestNetworkPolicy(t *testing.T) {
	const older = "e2e/without-enforcer:v1.34.3"
	parts := filepath.Join(t.TempDir(), "parts")
	masterIP, workerIP := startHosts(t, 1)[0], startHosts(t, 1, "--network", "b")[0]
	master, worker := hostContainer(masterIP), hostContainer(workerIP)
	c := newHostCluster(t, "policy", fmt.Sprintf(`
  image: [%s]
  network: {podSubnet: "100.64.0.0/14,fd10:244::/56", serviceSubnet: "10.96.0.0/22,fd10:96::/112"}
  hosts:
    - {roles: [master, node], ips: [%s], names: [first]}
    - {roles: [node], ips: [%s], names: [second]}
`, older, masterIP, workerIP))
	c.must(t, "cp", "-rs", os.Getenv("LAB_PARTS"), parts)
	c.must(t, "rm", parts+"/bin/kube-network-policies", parts+"/bin/xtables-nft-multi", parts+"/bin/policy-openssl")
	c.must(t, "slipway", "image", "base", "--from", parts, "--tag", older)
	t.Cleanup(func() { c.must(t, "slipway", "image", "rm", older) })
	before := hostListing(t, workerIP)
	c.apply(t)
	c.loadBusybox(t, master, worker)
	v := newVault(t, c, "first", "second")
	write := func(t *testing.T) string {
		return c.feed(t, vaultPolicy, "kubectl", "replace", "-f", "-").stderr
	}

	step := inOrder(t)
	step("a policy that has no effect is not taken in silence", func(t *testing.T) {
		v.wantAnswer(t, "the rows", "stranger")
		wantWords(t, write(t), "has no effect")
		c.wantProblem(t, processor.ProblemNetwork, "", "nothing enforces", "vault/friends-only")
	})
	step("a newer base wakes it up", func(t *testing.T) {
		v.kubectl(t, "exec", "stranger", "--", "sh", "-c",
			"(while :; do timeout 5 wget -qO- http://neighbour || echo failed; sleep 0.2; done) >/tries 2>&1 </dev/null &")
		wantWords(t, v.change(t, older, "kubernetes:v1.34.3"), "vault/friends-only", "take effect")
		tries := v.kubectl(t, "exec", "stranger", "--", "sh", "-c", "cat /tries; rm /tries")
		wantWords(t, tries, "I am neighbour")
		wantEqual(t, "failed requests", strings.Count(tries, "failed"), 0)
		wantEqual(t, "the API's warning", write(t), "")
		v.wantClosed(t)
	})
	t.Run("it holds from the first packet", v.checkFirstPacket)
	t.Run("a new pod is not taken for a finished one", func(t *testing.T) { v.checkFinishedPod(t, worker) })
	t.Run("it holds while the enforcer is down", v.checkEnforcerDown)
	t.Run("it holds after a restart of the runtime and of the host", func(t *testing.T) {
		c.on(t, worker, "systemctl restart containerd")
		wantWords(t, v.firstWords(t, "restarted", "vault")[0], "blocked")
		earlier := strings.Fields(c.get(t, "{..status.podIP}", "--all-namespaces", "pods"))
		c.must(t, "docker", "restart", worker)
		c.eventually(t, []string{"1 true"}, "kubectl", "get", "--namespace", "vault", "pod", "restarted",
			"--output", "jsonpath={.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}")
		wantWords(t, c.kubectl(t, "logs", "--namespace", "vault", "restarted"), "blocked")
		c.eventually(t, nil, "slipway", "status", "--cluster", c.name)
		c.kubectl(t, "wait", "--for", "condition=Ready", "--timeout", "2m", "--namespace", "vault", "pod/db")
		v.addresses = strings.Fields(c.get(t, "{.status.podIPs[*].ip}", "--namespace", "vault", "pod", "db"))
		for _, address := range strings.Fields(c.get(t, "{..status.podIP}", "--namespace", "vault", "pods")) {
			wantEqual(t, address+" was a pod's before the restart", slices.Contains(earlier, address), false)
		}
		v.wantClosed(t)
	})
	step("the older base is refused", func(t *testing.T) {
		newer := readFile(t, c.file)
		defer writeFile(t, c.file, newer)
		writeFile(t, c.file, strings.Replace(newer, "kubernetes:v1.34.3", older, 1))
		wantWords(t, c.applyFails(t, 3).Error.Message, "the cluster enforces NetworkPolicy")
	})
	step("it can be turned off, and on again", func(t *testing.T) {
		wantWords(t, v.change(t, "network: {", "network: {policy: off, "), "stop enforcing NetworkPolicy")
		v.wantAnswer(t, "the rows", "stranger", "neighbour")
		wantEqual(t, "rules", c.on(t, worker, "{ iptables-save; ip6tables-save; /opt/slipway/bin/nft list tables; } | grep -c 'NFQUEUE\\|slipway-policy' || true"), "0")
		v.change(t, "policy: off, ", "")
		v.wantClosed(t)
	})
	step("reset leaves nothing", func(t *testing.T) {
		c.must(t, "slipway", "reset", "--yes", "-f", c.file)
		wantSameListing(t, workerIP, before)
	})
}

const enforcerLockOut = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: lock-out}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {app.kubernetes.io/name: slipway-network-policy}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "false", message: no such pod is wanted}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: lock-out}
spec: {policyName: lock-out, validationActions: [Deny]}
`

func TestANewNodeWithoutItsEnforcerSaysSo(t *testing.T) {
	c := newCluster(t, "locked", oneMaster)
	c.apply(t)
	c.feed(t, enforcerLockOut, "kubectl", "apply", "-f", "-").expect(t, 0)
	failed := c.try(t, c.scaleArgs("scale-up", "--nodes", "1")...)
	failed.expect(t, 1)
	wantWords(t, failed.stderr, "the enforcer of NetworkPolicy on "+c.node("node-1")+" is down")
	wantEqual(t, "blames the tunnel", strings.Contains(failed.stderr, "8472/udp"), false)
}

func (v *vault) checkEnforcerDown(t *testing.T) {
	v.kubectl(t, "delete", "--namespace", "kube-system", "daemonset", "slipway-network-policy", "--cascade=foreground")
	v.wantAnswer(t, "blocked", "stranger", "neighbour")
	wantWords(t, v.firstWords(t, "meanwhile", "vault")[0], "blocked")
	v.wantProblem(t, processor.ProblemNetwork, v.near, "the enforcer of NetworkPolicy is down")
	v.apply(t)
	v.wantClosed(t)
}

// change applies the Clusterfile with one text in the place of another, and returns the plan.
func (v *vault) change(t *testing.T, from, to string) string {
	t.Helper()
	writeFile(t, v.file, strings.Replace(readFile(t, v.file), from, to, 1))
	plan := fmt.Sprint(v.apply(t, "--dry-run").Plan)
	v.apply(t)
	wantEqual(t, "changed by a second run", v.apply(t).Changed, false)
	v.must(t, "slipway", "status", "--cluster", v.name)
	return plan
}

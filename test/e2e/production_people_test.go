//go:build e2e && full

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// grant returns the shell of a person with a new kubeconfig.
func (c *production) grant(t *testing.T, name string, flags ...string) shell {
	t.Helper()
	config := c.must(t, slices.Concat([]string{"slipway", "access", "grant", name, "--cluster", c.name}, flags)...)
	return shell{}.with("KUBECONFIG=" + writeFile(t, filepath.Join(t.TempDir(), "config"), config))
}

func (c *production) checkPeople(t *testing.T) {
	wantRefused := func(person shell, why, resource string) {
		t.Helper()
		c.eventually(t, []string{why}, "env", person.env[0], "sh", "-c", `! kubectl "$@" 2>&1`, "sh", "get", resource)
	}
	brief := c.grant(t, "bob", "--ttl", "10s")
	alice := c.grant(t, "Alice", "--role", "edit", "--namespace", "ledger")
	alice.eventually(t, nil, "kubectl", "create", "configmap", "hers")
	wantRefused(alice, "Forbidden", "nodes")
	c.on(t, hostContainer(c.masters[0]), `grep -q '"username":"slipway:alice:.*"name":"hers"' /var/log/kubernetes/audit/audit.log`)
	wantWords(t, c.kubectl(t, "auth", "whoami"), "slipway:olga:")
	wantWords(t, c.must(t, "slipway", "access", "list", "--cluster", c.name), "alice", "edit", "ledger", "bob", "olga", "(operator)")

	user := alice.must(t, "kubectl", "auth", "whoami", "--output", "jsonpath={.status.userInfo.username}")
	c.kubectl(t, "create", "clusterrolebinding", "extra", "--clusterrole", "view", "--user", user)
	c.must(t, c.slipway("access", "revoke", "alice")...)
	c.grant(t, "alice", "--role", "admin").eventually(t, []string{"hers"}, "kubectl", "get", "configmaps", "--namespace", "ledger")
	wantWords(t, alice.try(t, "kubectl", "get", "configmaps").stderr, "Forbidden")
	wantRefused(brief, "logged in", "pods")

	before := readFile(t, c.kubeconfig)
	wantEqual(t, "changed by a second apply", c.apply(t).Changed, false)
	wantEqual(t, "the kubeconfig after it", readFile(t, c.kubeconfig), before)
	copied := shell{}.with("KUBECONFIG=" + writeFile(t, filepath.Join(t.TempDir(), "config"), c.must(t, "slipway", "kubeconfig", "--cluster", c.name)))
	c.with("SLIPWAY_OPERATOR=pat").must(t, c.slipway("access", "revoke", "olga")...)
	wantRefused(copied, "Forbidden", "nodes")
	c.apply(t)
	c.eventually(t, nil, "kubectl", "get", "nodes")
	wantRefused(copied, "Forbidden", "nodes")

	var history []string
	for _, entry := range decode[[]processor.HistoryEntry](t, c.must(t, c.slipway("history")...)) {
		history = append(history, entry.Operator+" "+entry.Command+" "+entry.Outcome)
	}
	wantEqual(t, "the history", strings.Join(history, "; "), "olga apply succeeded; olga access grant succeeded; olga access grant succeeded; "+
		"olga access revoke succeeded; olga access grant succeeded; pat access revoke succeeded")
}

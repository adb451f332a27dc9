//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

func (c *cluster) scaleArgs(verb string, flags ...string) []string {
	return append([]string{"slipway", verb, "--cluster", c.name, "--yes", "--offline", "--timeout", "5m", "-o", "json"}, flags...)
}

func (c *cluster) scale(t *testing.T, verb string, flags ...string) processor.Result {
	t.Helper()
	return decodeResult(t, c.must(t, c.scaleArgs(verb, flags...)...))
}

func (c *cluster) restoreArgs(backup string, flags ...string) []string {
	return append([]string{"slipway", "restore", backup, "--offline", "--timeout", "5m", "-o", "json"}, flags...)
}

// passOverName takes a master's fqdn, which does not resolve here, out of the kubeconfig.
func (c *cluster) passOverName(t *testing.T) {
	writeFile(t, c.kubeconfig, strings.ReplaceAll(readFile(t, c.kubeconfig), "https://api.e2e.test:", "https://127.0.0.1:"))
}

// wantMembers checks that the result, the Nodes and etcd's members agree, and that the data is still there.
func (c *cluster) wantMembers(t *testing.T, result processor.Result, names ...string) {
	t.Helper()
	wantReady(t, result, len(names))
	slices.Sort(names)
	c.passOverName(t)
	wantEqual(t, "Nodes", c.get(t, "{.items[*].metadata.name}", "nodes"), strings.Join(names, " "))
	wantEqual(t, "the ConfigMap", c.get(t, "{.data.word}", "configmap", "precious"), "kept")
	// status fails for an etcd member that no node has, and for any drift.
	c.must(t, "slipway", "status", "--cluster", c.name)
}

// wantProblem runs status, which must fail, and returns all that it found.
func (c *cluster) wantProblem(t *testing.T, kind processor.ProblemKind, node string, words ...string) processor.Health {
	t.Helper()
	health := decode[processor.Health](t, c.try(t, "slipway", "status", "--cluster", c.name, "-o", "json").expect(t, 1))
	if !slices.ContainsFunc(health.Problems, func(p processor.Problem) bool {
		return p.Kind == kind && p.Node == node && len(missing(p.Message, words)) == 0
	}) {
		t.Errorf("no %s problem of %q says %q: %+v", kind, node, words, health.Problems)
	}
	return health
}

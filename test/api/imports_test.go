package api_test

import (
	"go/ast"
	"slices"
	"strings"
	"testing"
)

// route returns a chain of imports from one package to another, or nil.
func route(packages map[string][]*ast.File, from, to string, seen map[string]bool) []string {
	if from == to {
		return []string{to}
	} else if seen[from] {
		return nil
	}
	seen[from] = true
	for _, file := range packages[from] {
		for _, spec := range file.Imports {
			if rest := route(packages, strings.TrimPrefix(importPath(spec), module), to, seen); rest != nil {
				return append([]string{from}, rest...)
			}
		}
	}
	return nil
}

func TestImportsRunOneWay(t *testing.T) {
	packages := sources(t)
	layers := []string{
		"cmd/slipway", "pkg/processor", "internal/run/runner", "pkg/phases", "internal/operations/guard", "internal/run",
		"internal/state/plan", "internal/state/health", "internal/state/snapshot", "internal/state/records", "pkg/infradriver", "pkg/ssh",
	}
	forbid := func(from string, targets ...string) {
		for _, to := range targets {
			if chain := route(packages, from, to, map[string]bool{}); chain != nil {
				t.Errorf("%s must not depend on %s: %s", from, to, strings.Join(chain, " → "))
			}
		}
	}
	for i, layer := range layers {
		forbid(layer, layers[:i]...)
		if i > 0 && route(packages, layers[i-1], layer, map[string]bool{}) == nil {
			t.Errorf("%s no longer depends on %s: correct the layers here and in docs/architecture.md", layers[i-1], layer)
		}
	}
	forbid("pkg/clusterfile", layers...)
	// The command line runs pipelines, and never reaches into one.
	for _, file := range packages["cmd/slipway"] {
		for _, spec := range file.Imports {
			if slices.Contains([]string{module + "pkg/phases", module + "internal/run"}, importPath(spec)) {
				t.Errorf("cmd/slipway must not import %s", importPath(spec))
			}
		}
	}
}

// Nothing reaches a node, etcd or the API without a context.
func TestDecisionsArePure(t *testing.T) {
	packages := sources(t)
	for _, name := range []string{"internal/state/snapshot", "internal/state/plan", "internal/state/health"} {
		if len(packages[name]) == 0 {
			t.Errorf("there is no package %s", name)
		}
		for _, file := range packages[name] {
			for _, spec := range file.Imports {
				if slices.Contains([]string{"context", "os", "os/exec", "net", "net/http", module + "internal/state/observe"}, importPath(spec)) {
					t.Errorf("%s must not import %s", name, importPath(spec))
				}
			}
		}
	}
}

func TestSSHKnowsNothingOfKubernetes(t *testing.T) {
	for _, file := range sources(t)["pkg/ssh"] {
		for _, spec := range file.Imports {
			if name := importPath(spec); strings.HasPrefix(name, module) || strings.Contains(name, "k8s.io/") {
				t.Errorf("pkg/ssh must not import %s", name)
			}
		}
	}
}

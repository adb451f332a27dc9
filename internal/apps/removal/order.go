package removal

import (
	"slices"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

// Stage orders a removal. Each is over before the next begins.
type Stage int

// The values of Stage.
const (
	// Custom resources go while the controllers that finalize them still run.
	Custom Stage = iota
	// Extensions of the API would fail every request once their pods are gone.
	Extensions
	Workloads
	Rest
	Volumes
	// Holders take all that is in them along.
	Holders
)

// StageOf returns the one in which an object goes.
func StageOf(key kube.Key) Stage {
	switch {
	case key.Is("namespaces", definitions):
		return Holders
	case key.Is(claims, "persistentvolumes"):
		return Volumes
	case key.Group == "admissionregistration.k8s.io" || key.Group == "apiregistration.k8s.io":
		return Extensions
	case key.Group == "apps" || key.Group == "batch" || key.Is("pods", "replicationcontrollers"):
		return Workloads
	case key.IsCustom():
		return Custom
	}
	return Rest
}

// Remembering returns the goal with the claims among the verdicts in its inventory, so that they are known when their workloads are gone.
func (g Goal) Remembering(verdicts []Verdict) Goal {
	g.Objects = slices.Clone(g.Objects)
	for _, verdict := range verdicts {
		if verdict.Is(claims) && !slices.ContainsFunc(g.Objects, func(o inventory.Object) bool { return o.UID == verdict.UID }) {
			g.Objects = append(g.Objects, verdict.Object)
		}
	}
	return g
}

// After returns the inventory once the goal is reached, and only the objects of the verdicts are left of it.
func (g Goal) After(left []Verdict) inventory.Inventory {
	inv := g.Inventory
	inv.Objects = slices.DeleteFunc(slices.Clone(inv.Objects), func(o inventory.Object) bool {
		return (g.Whole || o.Leftover) && !slices.ContainsFunc(left, func(v Verdict) bool { return v.UID == o.UID })
	})
	if inv.Releases = slices.DeleteFunc(slices.Clone(inv.Releases), func(r inventory.Release) bool { return r.Leftover }); g.Whole {
		return inv.Remove()
	}
	return inv
}

package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// checkPatches refuses a patch that would keep the old kubelet or kubeadm over a new minor version.
func checkPatches(p *planner) (problems problem.List) {
	previous := p.live
	if previous == nil || Minor(p.Base.Versions.Kubernetes) <= Minor(previous.Kubernetes) {
		return nil
	}
	for _, patch := range p.Patches() {
		if !slices.ContainsFunc(previous.Images, func(r records.Image) bool { return r.Digest == patch.Digest }) {
			continue
		}
		for _, program := range []string{"bin/kubelet", "bin/kubeadm"} {
			if _, found := patch.Payload("").File(program); found {
				problems.Addf("", "the patch %s has its own %s, which was for %s: change it along with the base in the Clusterfile, and apply", patch.Name, program, previous.Kubernetes)
			}
		}
	}
	return problems
}

// compareVersions puts what is no version first.
func compareVersions(a, b string) int {
	parse := func(text string) *version.Version {
		parsed, _ := version.Parse(text)
		return cmp.Or(parsed, version.MajorMinor(0, 0))
	}
	switch first, second := parse(a), parse(b); {
	case first.LessThan(second):
		return -1
	case second.LessThan(first):
		return 1
	}
	return 0
}

// Minor returns the minor part of a version, or 0.
func Minor(text string) uint {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return 0
	}
	return parsed.Minor()
}

func checkSkew(oldest, newest string, from *base.Base) error {
	target := from.Versions.Kubernetes
	switch {
	case compareVersions(target, newest) < 0:
		return fmt.Errorf("the cluster runs Kubernetes %s, and %s is older: name the newer base, or go back with `slipway restore`", newest, from.Name)
	case Minor(target) > Minor(oldest)+1:
		return fmt.Errorf("the cluster runs Kubernetes %s, and cannot skip a minor version on its way to %s: give `slipway upgrade` a base of 1.%d first",
			oldest, target, Minor(oldest)+1)
	}
	return nil
}

// checkEtcdSkew goes by etcd's own rule: its data is read by the same minor version and the next.
func checkEtcdSkew(runs, wanted string) error {
	was, now := Minor(runs), Minor(wanted)
	if was == 0 || now == 0 || now == was || now == was+1 {
		return nil
	}
	return fmt.Errorf("etcd %s cannot take over from %s: use a base with etcd 3.%d or 3.%d", wanted, runs, was, was+1)
}

// checkAbsentees refuses a change that a node which is out of reach would not survive or allow.
func (p *planner) checkAbsentees(rollout *records.Rollout) problem.List {
	var problems problem.List
	upgrades := rollout != nil && rollout.From != ""
	restartsMasters := slices.ContainsFunc(p.Members(), func(m *Node) bool {
		return m.Upgrade != nil && m.Host.IsMaster() && m.Upgrade.From.Settings != m.Upgrade.To.Settings && m.Upgrade.From.Settings != ""
	})
	for _, node := range p.Nodes {
		if _, recorded := p.live.Node(node.Name); !recorded || !node.IsAway() {
			continue
		}
		if upgrades {
			problems.Add(node.Label(), errors.New("an upgrade needs every node: bring this one back, or remove it with `slipway scale-down`"))
		} else if restartsMasters && node.Host.IsMaster() {
			problems.Add(node.Label(), errors.New("changed kubeadm settings need every master: bring this one back, or remove it with `slipway scale-down`"))
		}
	}
	return problems
}

// IsAway reports whether a node that stays in the cluster takes no part in the run.
func (n *Node) IsAway() bool {
	return (n.Err != nil && n.Intent != Remove) || (n.Intent == Ignore && n.Source == snapshot.Recorded)
}

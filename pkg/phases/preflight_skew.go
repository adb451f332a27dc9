package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// judgePatches refuses a patch that would keep the old kubelet or kubeadm over a new minor version.
func judgePatches(ctx context.Context, task *run.Task, previous *records.Record, from *base.Base) (problems run.Problems) {
	state := task.Cluster()
	if previous == nil || !state.Leader.Started() || minorOf(from.Versions.Kubernetes) <= minorOf(previous.Kubernetes) {
		return nil
	}
	for _, patch := range state.Images.OfType(image.TypePatch) {
		if !slices.ContainsFunc(previous.Images, func(r records.Image) bool { return r.Digest == patch.Digest }) {
			continue
		}
		payload, err := state.Images.Payload(ctx, task, patch, "")
		if problems.Add("", err); err != nil {
			continue
		}
		for _, program := range []string{"bin/kubelet", "bin/kubeadm"} {
			if _, found := payload.File(program); found {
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

func minorOf(text string) uint {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return 0
	}
	return parsed.Minor()
}

func judgeSkew(oldest, newest string, from *base.Base) error {
	target := from.Versions.Kubernetes
	switch {
	case compareVersions(target, newest) < 0:
		return fmt.Errorf("the cluster runs Kubernetes %s, and %s is older: name the newer base, or go back with `slipway restore`", newest, from.Name)
	case minorOf(target) > minorOf(oldest)+1:
		return fmt.Errorf("the cluster runs Kubernetes %s, and cannot skip a minor version on its way to %s: give `slipway upgrade` a base of 1.%d first",
			oldest, target, minorOf(oldest)+1)
	}
	return nil
}

// judgeEtcdSkew goes by etcd's own rule: its data is read by the same minor version and the next.
func judgeEtcdSkew(runs, wanted string) error {
	was, now := minorOf(runs), minorOf(wanted)
	if was == 0 || now == 0 || now == was || now == was+1 {
		return nil
	}
	return fmt.Errorf("etcd %s cannot take over from %s: use a base with etcd 3.%d or 3.%d", wanted, runs, was, was+1)
}

// judgeAbsentees refuses a change that a node which is out of reach would not survive or allow.
func judgeAbsentees(state *run.Cluster, previous *records.Record, rollout *records.Rollout) run.Problems {
	var problems run.Problems
	upgrades := rollout != nil && rollout.From != ""
	restartsMasters := slices.ContainsFunc(state.Members, func(m *run.Member) bool {
		return m.Roll != nil && m.Host.IsMaster() && m.Roll.From.Settings != m.Roll.To.Settings && m.Roll.From.Settings != ""
	})
	for _, member := range slices.Concat(state.Members, state.Strays) {
		if _, recorded := previous.Node(member.Name()); !recorded || !isAbsent(state, member) {
			continue
		}
		if upgrades {
			problems.Add(member.Label(), errors.New("an upgrade needs every node: bring this one back, or remove it with `slipway scale-down`"))
		} else if restartsMasters && member.Host.IsMaster() {
			problems.Add(member.Label(), errors.New("changed kubeadm settings need every master: bring this one back, or remove it with `slipway scale-down`"))
		}
	}
	return problems
}

// isAbsent reports whether a node of the cluster takes no part in the run.
func isAbsent(state *run.Cluster, member *run.Member) bool {
	return member.Err != nil || (member.Kept && slices.Contains(state.Strays, member))
}

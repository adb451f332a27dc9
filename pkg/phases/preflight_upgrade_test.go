package phases

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// running is a cluster of three masters and four workers, in step with the workshop's base.
type running struct {
	workshop
	state    *run.Cluster
	previous *records.Record
}

func (w workshop) running() running {
	state := w.cluster("hosts: [{roles: [master], container: {count: 3}}, {roles: [node], container: {count: 4}}]", "")
	previous, err := nextRecord(state, nil, w.base)
	must(w.t, err)
	r := running{w, state, previous}
	for i, member := range state.Members {
		establish(member)
		for _, file := range append(manifests(state.Kubeadm), kubeletConf) {
			member.Facts.Files[file] = facts.File{}
		}
		r.runs(i, func(*revision.Revision) {})
	}
	return r
}

func (r running) runs(node int, change func(*revision.Revision)) {
	member := r.state.Members[node]
	runs := wantedRevision(r.state, member, r.base)
	change(&runs)
	content, err := runs.File().Open()
	must(r.t, err)
	member.Facts.Contents[revision.Path], err = io.ReadAll(content)
	must(r.t, err)
}

func (r running) allRun(version string) {
	r.previous.Kubernetes = version
	for i := range r.state.Members {
		r.runs(i, func(runs *revision.Revision) { runs.Kubernetes = version })
	}
}

func (r running) plan() error { return planRolls(r.t.Context(), r.state, r.previous, r.base).Err() }

func TestWhichUpgradesAreRefused(t *testing.T) {
	w := newWorkshop(t)
	for name, test := range map[string]struct {
		change func(running)
		want   string
	}{
		"none":           {func(running) {}, ""},
		"one minor":      {func(r running) { r.allRun("v1.33.9") }, ""},
		"two minors":     {func(r running) { r.allRun("v1.32.0") }, "a base of 1.33 first"},
		"an older patch": {func(r running) { r.allRun("v1.34.10") }, "is older"},
		"one node left behind": {func(r running) {
			r.allRun("v1.33.4")
			r.runs(5, func(runs *revision.Revision) { runs.Kubernetes = "v1.32.3" })
		}, "a base of 1.33 first"},
		"called off in time": {func(r running) {
			r.previous.Kubernetes, r.previous.Rollout = "v1.35.0", &records.Rollout{From: r.previous.Kubernetes}
		}, ""},
		"called off too late": {func(r running) {
			r.previous.Kubernetes, r.previous.Rollout = "v1.35.0", &records.Rollout{From: r.previous.Kubernetes}
			r.runs(0, func(runs *revision.Revision) { runs.Towards = "v1.35.0" })
		}, "runs Kubernetes v1.35.0"},
		"etcd skips a minor": {func(r running) { r.runs(1, func(runs *revision.Revision) { runs.Etcd = "3.4.30-0" }) }, "cannot take over from 3.4.30-0"},
		"etcd goes back":     {func(r running) { r.runs(1, func(runs *revision.Revision) { runs.Etcd = "3.7.0" }) }, "cannot take over from 3.7.0"},
		"a worker is away": {func(r running) {
			r.allRun("v1.33.4")
			r.state.Members[4].Facts, r.state.Members[4].Err = nil, infradriver.ErrUnreachable
		}, "an upgrade needs every node"},
		"a worker is away from changed settings": {func(r running) {
			r.runs(0, func(runs *revision.Revision) { runs.Settings = "other" })
			r.state.Members[4].Facts, r.state.Members[4].Err = nil, infradriver.ErrUnreachable
		}, ""},
		"a master is away from changed settings": {func(r running) {
			r.runs(0, func(runs *revision.Revision) { runs.Settings = "other" })
			r.state.Members[2].Facts, r.state.Members[2].Err = nil, infradriver.ErrUnreachable
		}, "need every master"},
		"a worker is away, and so is the API": {func(r running) {
			r.allRun("v1.33.4")
			delete(r.state.Leader.Facts.Files, staticpod.APIServer.Manifest())
			r.state.Leader.Facts.Files[revision.Withdrawn(staticpod.APIServer)] = facts.File{}
			r.state.Members[4].Facts, r.state.Members[4].Err = nil, infradriver.ErrUnreachable
		}, ""},
		"nobody asked for it": {func(r running) { r.allRun("v1.33.4"); r.state.NoUpgrade = true }, "would upgrade it"},
		"a master is half joined": {func(r running) {
			r.allRun("v1.33.4")
			delete(r.state.Members[2].Facts.Contents, kubeletConf)
		}, "half installed"},
	} {
		r := w.running()
		test.change(r)
		wantError(t, name, r.plan(), test.want)
	}
}

func TestAnUpgradeResumesFromWhatEachNodeRuns(t *testing.T) {
	r := newWorkshop(t).running()
	must(t, r.plan())
	if slices.ContainsFunc(r.state.Members, func(m *run.Member) bool { return m.Roll != nil }) || nextRollout(r.state, r.previous, r.base) != nil {
		t.Fatal("a cluster that is in step has something to roll")
	}

	r.allRun("v1.33.4")
	must(t, r.plan())
	if rollout := nextRollout(r.state, r.previous, r.base); !rollout.IsNewUpgrade() || rollout.From != "v1.33.4" {
		t.Errorf("a new upgrade has %+v", rollout)
	}

	begun := records.Rollout{From: "v1.33.4", Backup: "taken"}
	r.previous.Kubernetes, r.previous.Rollout = "v1.34.0", &begun
	must(t, r.plan())
	if rollout := nextRollout(r.state, r.previous, r.base); *rollout != begun {
		t.Errorf("with a corrected base, the upgrade becomes %+v", rollout)
	}

	r.previous.Kubernetes, r.previous.Rollout, r.state.Batch = r.base.Versions.Kubernetes, &begun, 2
	r.runs(0, func(*revision.Revision) {})
	for _, node := range []int{2, 6} {
		r.runs(node, func(runs *revision.Revision) { runs.Kubernetes, runs.Towards = "v1.33.4", runs.Kubernetes })
	}
	must(t, r.plan())
	var turns []int
	for _, member := range r.state.Members[1:] {
		turns = append(turns, member.Roll.Turn)
	}
	if r.state.Members[0].Roll.Upgrades() || !slices.Equal(turns, []int{3, 0, 0, 1, 1, 0}) || *nextRollout(r.state, r.previous, r.base) != begun {
		t.Errorf("the turns are %v, in %+v", turns, nextRollout(r.state, r.previous, r.base))
	}
}

func TestALostStaticPodIsRestoredWithoutARollout(t *testing.T) {
	r := newWorkshop(t).running()
	delete(r.state.Leader.Facts.Files, manifestDir+"etcd.yaml")
	must(t, r.plan())
	if left := strings.Join(describeRoll(r.state.Leader.Roll), "; "); left != "restore the static pod etcd" || nextRollout(r.state, r.previous, r.base) != nil {
		t.Errorf("left: %s", left)
	}
}

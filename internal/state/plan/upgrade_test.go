package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

// running is a cluster of three masters and four workers, in step with the workshop's base.
type running struct{ *fake.Cluster }

func newRunning(w fake.Workshop) running {
	return running{w.Running("hosts: [{roles: [master], container: {count: 3}}, {roles: [node], container: {count: 4}}]", "")}
}

func (r running) runs(node int, change func(*revision.Revision)) { r.Runs(r.Nodes[node], change) }

func (r running) allRun(version string) {
	r.Record.Kubernetes = version
	for i := range r.Nodes {
		r.runs(i, func(runs *revision.Revision) { runs.Kubernetes = version })
	}
}

func TestWhichUpgradesAreRefused(t *testing.T) {
	w := fake.New(t)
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
			r.Record.Kubernetes, r.Record.Rollout = "v1.35.0", &records.Rollout{From: r.Record.Kubernetes}
		}, ""},
		"called off too late": {func(r running) {
			r.Record.Kubernetes, r.Record.Rollout = "v1.35.0", &records.Rollout{From: r.Record.Kubernetes}
			r.runs(0, func(runs *revision.Revision) { runs.Towards = "v1.35.0" })
		}, "runs Kubernetes v1.35.0"},
		"etcd skips a minor": {func(r running) { r.runs(1, func(runs *revision.Revision) { runs.Etcd = "3.4.30-0" }) }, "cannot take over from 3.4.30-0"},
		"etcd goes back":     {func(r running) { r.runs(1, func(runs *revision.Revision) { runs.Etcd = "3.7.0" }) }, "cannot take over from 3.7.0"},
		"a worker is away": {func(r running) {
			r.allRun("v1.33.4")
			r.Cut(r.Nodes[4])
		}, "an upgrade needs every node"},
		"a worker is away from changed settings": {func(r running) {
			r.runs(0, func(runs *revision.Revision) { runs.Settings = "other" })
			r.Cut(r.Nodes[4])
		}, ""},
		"a master is away from changed settings": {func(r running) {
			r.runs(0, func(runs *revision.Revision) { runs.Settings = "other" })
			r.Cut(r.Nodes[2])
		}, "need every master"},
		"a worker is away, and so is the API": {func(r running) {
			r.allRun("v1.33.4")
			r.StopAPI()
			delete(r.Leader.Facts.Files, staticpod.APIServer.Manifest())
			r.Leader.Facts.Files[revision.Withdrawn(staticpod.APIServer)] = facts.File{}
			r.Cut(r.Nodes[4])
		}, ""},
		"nobody asked for it": {func(r running) { r.allRun("v1.33.4"); r.Request.NoUpgrade = true }, "would upgrade it"},
		"a master is half joined": {func(r running) {
			r.allRun("v1.33.4")
			delete(r.Nodes[2].Facts.Contents, snapshot.KubeletConf)
		}, "half installed"},
	} {
		r := newRunning(w)
		test.change(r)
		fake.WantError(t, name, r.Refusal(), test.want)
	}
}

func TestAnUpgradeAnswersForTheApplicationsThatWereReady(t *testing.T) {
	r := newRunning(fake.New(t))
	r.AddApplication("shop:2")
	if r.MustPlan().MustSurvive("shop") {
		t.Error("a run that upgrades no node answers for it")
	}
	r.allRun("v1.33.4")
	if !r.MustPlan().MustSurvive("shop") {
		t.Error("an upgrade does not answer for it")
	}
	r.Applications.All[0].Live = nil
	if r.MustPlan().MustSurvive("shop") {
		t.Error("an upgrade answers for one that was broken before")
	}
}

func TestAnUpgradeResumesFromWhatEachNodeRuns(t *testing.T) {
	r := newRunning(fake.New(t))
	if made := r.MustPlan(); slices.ContainsFunc(made.Nodes, func(n *plan.Node) bool { return n.Upgrade != nil }) || made.Record.Rollout != nil {
		t.Fatal("a cluster that is in step has something to upgrade")
	}
	r.allRun("v1.33.4")
	if made := r.MustPlan(); !made.Record.Rollout.IsNewUpgrade() || made.Record.Rollout.From != "v1.33.4" || len(made.With(plan.Upgraded)) != 7 {
		t.Errorf("a new upgrade has %+v, for %s", made.Record.Rollout, intents(made))
	}
	begun := records.Rollout{From: "v1.33.4", Backup: "taken"}
	r.Record.Kubernetes, r.Record.Rollout = "v1.34.0", &begun
	if rollout := r.MustPlan().Record.Rollout; *rollout != begun {
		t.Errorf("with a corrected base, the upgrade becomes %+v", rollout)
	}

	r.Record.Kubernetes, r.Request.Batch = r.Wanted.Kubernetes, 2
	r.runs(0, func(*revision.Revision) {})
	for _, node := range []int{2, 6} {
		r.runs(node, func(runs *revision.Revision) { runs.Kubernetes, runs.Towards = "v1.33.4", runs.Kubernetes })
	}
	r.StopAPI()
	made := r.MustPlan()
	var turns []int
	for _, node := range made.Nodes[1:] {
		turns = append(turns, node.Upgrade.Turn)
	}
	if made.Nodes[0].Upgrade.ChangesPrograms() || !slices.Equal(turns, []int{3, 0, 0, 1, 1, 0}) || *made.Record.Rollout != begun {
		t.Errorf("the turns are %v, in %+v", turns, made.Record.Rollout)
	}
}

func TestALostStaticPodIsRestoredWithoutARollout(t *testing.T) {
	r := newRunning(fake.New(t))
	delete(r.Leader.Facts.Files, staticpod.Etcd.Manifest())
	made := r.MustPlan()
	if left := strings.Join(made.Leader.Upgrade.Describe(), "; "); left != "restore the static pod etcd" || made.Record.Rollout != nil {
		t.Errorf("left: %s", left)
	}
}

func TestWhenAFounderGetsItsProtection(t *testing.T) {
	const none, alone, along = "no", "in a turn of its own", "in its turn"
	unprotected := []byte("{spec: {containers: [{command: [etcd]}]}}")
	w := fake.New(t)
	for name, test := range map[string]struct {
		change func(r running, other *snapshot.Node)
		want   string
	}{
		"all is well":      {func(running, *snapshot.Node) {}, alone},
		"a worker is away": {func(r running, _ *snapshot.Node) { r.Cut(r.Nodes[4]) }, alone},
		"it has a turn": {func(r running, _ *snapshot.Node) {
			r.runs(0, func(runs *revision.Revision) { runs.Settings = "other" })
		}, along},
		"it is protected": {func(r running, _ *snapshot.Node) {
			r.Leader.Facts.Contents[staticpod.Etcd.Manifest()] = revision.Protect(unprotected)
		}, none},
		"a master is away":    {func(r running, other *snapshot.Node) { r.Cut(other) }, none},
		"a master is down":    {func(_ running, other *snapshot.Node) { other.Serves = false }, none},
		"a master lost data":  {func(r running, other *snapshot.Node) { r.LoseData(other) }, none},
		"a master is joining": {func(_ running, other *snapshot.Node) { delete(other.Facts.Contents, snapshot.KubeletConf) }, none},
		"a master is leaving": {func(r running, _ *snapshot.Node) {
			r.Edit("hosts: [{roles: [master], container: {count: 2}}, {roles: [node], container: {count: 4}}]", "")
			r.Request.Prune = true
		}, none},
		"it was cut off": {func(r running, _ *snapshot.Node) {
			r.Leader.Serves = false
			delete(r.Leader.Facts.Files, staticpod.APIServer.Manifest())
			for _, file := range []string{revision.ProtectingMark, revision.Withdrawn(staticpod.APIServer)} {
				r.Leader.Facts.Files[file] = facts.File{}
			}
		}, alone},
		"its kubelet is ended": {func(r running, _ *snapshot.Node) { r.Leader.Facts.Units = nil }, none},
	} {
		r := newRunning(w)
		for _, master := range r.Nodes[:3] {
			master.Facts.Contents[staticpod.Etcd.Manifest()] = revision.Protect(unprotected)
		}
		r.Leader.Facts.Contents[staticpod.Etcd.Manifest()] = unprotected
		test.change(r, r.Nodes[1])
		made, got := r.MustPlan(), none
		if upgrade := made.Leader.Upgrade; upgrade != nil && upgrade.Protects && upgrade.OnlyProtects {
			got = alone
		} else if upgrade != nil && upgrade.Protects {
			got = along
		}
		if got != test.want || made.Nodes[1].Upgrade != nil {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

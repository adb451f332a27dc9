package progress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/pkg/processor"
)

func planEvent(changes ...processor.Change) processor.Event {
	return processor.Event{Kind: processor.EventPlan, Changes: changes}
}

func TestAPlanPutsLikeNodesTogether(t *testing.T) {
	changes := []processor.Change{{Action: processor.ActionAdd, Node: "m2", Steps: []string{"install", "join etcd"}}}
	for i := range 250 {
		if i != 7 {
			changes = append(changes, processor.Change{Action: processor.ActionAdd, Node: fmt.Sprintf("w%03d", i), Steps: []string{"install", "join"}})
		}
	}
	changes = append(changes,
		processor.Change{Action: processor.ActionRepair, Node: "m1", Steps: []string{"write " + strings.Repeat("x", 50), "start \x1b[2Jkubelet"}},
		processor.Change{Action: processor.ActionUpdate, Steps: []string{"fetch the base"}})
	want := []string{
		"Plan: 250 to add, 1 to repair",
		"  add      m2",
		"             install; join etcd",
		"  add      w000 to w006, w008 to w249",
		"             install; join",
		"  repair   m1",
		"             write " + strings.Repeat("x", 50) + ";",
		`             start \x1b[2Jkubelet`,
		"  update   the cluster",
		"             fetch the base",
	}
	if diff := cmp.Diff(want, plainLines(Options{}, planEvent(changes...))); diff != "" {
		t.Error(diff)
	}
}

func TestAPlanOfUnlikeNodesIsCutShortOnlyOnTheScreen(t *testing.T) {
	var changes []processor.Change
	for i := range 250 {
		changes = append(changes, processor.Change{Action: processor.ActionRepair, Node: fmt.Sprintf("rack%d-a", i), Steps: []string{fmt.Sprint("write ", i%25)}})
	}
	shown := plainLines(Options{}, planEvent(changes...))
	if text := strings.Join(shown, "\n"); len(shown) > 20 || !strings.Contains(text, "and 4 more") || !strings.Contains(text, "200 more, with other steps") {
		t.Errorf("got:\n%s", text)
	}
	if named := strings.Count(strings.Join(Plan(changes), "\n"), "rack"); named != 250 {
		t.Errorf("the full plan names %d nodes", named)
	}
}

func TestAPlanAsJSON(t *testing.T) {
	got := plainLines(Options{JSON: true}, planEvent(processor.Change{Action: processor.ActionRemove, Node: "w1", Steps: []string{"drain"}}))
	if diff := cmp.Diff([]string{`{"event":"plan","changes":[{"action":"remove","node":"w1","steps":["drain"]}]}`}, got); diff != "" {
		t.Error(diff)
	}
}

func TestThePlanComesBeforeTheQuestionAboutIt(t *testing.T) {
	var out strings.Builder
	d := start(&out, liveView(80, 24, false), Options{})
	d.Handle(planEvent(processor.Change{Action: processor.ActionRemove, Node: "w1", Steps: []string{"drain"}}))
	d.Pause(func() { out.WriteString("Remove them?\n") })
	d.Close()
	if before, _, _ := strings.Cut(out.String(), "Remove them?"); !strings.Contains(before, "remove   w1") {
		t.Errorf("got %q", out.String())
	}
}

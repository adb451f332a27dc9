package history

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	uid      = "a-cluster"
	original = `apiVersion: slipway/v1
kind: Cluster
metadata: {name: demo}
spec:
  image: [kubernetes:v1.33.4, shop:1]
  env: [COLOUR=red, SIZE=small]
  ssh: {pk: /home/ann/key}
  files: [{from: /home/ann/motd, to: /etc/motd}]
  hosts:
    - {roles: [master], ips: [192.0.2.1]}
    - {roles: [node], ips: [192.0.2.10-192.0.2.12], labels: {tier: web}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer: {extraArgs: [{name: event-ttl, value: 1h}]}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: greet}
spec: {action: post-install, data: echo hello}
`
)

// edited replaces each first text by the one after it.
func edited(t *testing.T, pairs ...string) *clusterfile.Clusterfile {
	t.Helper()
	text := original
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("there is no %q to replace", pairs[i])
		}
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	file, err := clusterfile.Load(strings.NewReader(text), clusterfile.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func between(t *testing.T, from, to *clusterfile.Clusterfile) Edit {
	t.Helper()
	edit, err := Compare(uid, from, to)
	if err != nil {
		t.Fatal(err)
	}
	return edit
}

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func TestAnOlderFileIsToldWhatItWouldUndo(t *testing.T) {
	const workers = " on 192.0.2.10, 192.0.2.11, 192.0.2.12"
	for _, test := range []struct{ old, later, want string }{
		{"192.0.2.12]", "192.0.2.11]", "bring back 192.0.2.12 (removed"},
		{"192.0.2.12]", "192.0.2.19]", "remove 192.0.2.13, 192.0.2.14, 192.0.2.15, 192.0.2.16, 192.0.2.17 and 2 more (added"},
		{"tier: web", "tier: db", "restore an earlier value of label tier" + workers + " (changed"},
		{"tier: web", `tier: web, zone: ""`, "remove label zone" + workers + " (added"},
		{"labels:", `taints: ["busy:NoSchedule"], labels:`, "remove taint busy:NoSchedule" + workers + " (added"},
		{"COLOUR=red", "COLOUR=blue", "restore an earlier value of spec.env COLOUR (changed"},
		{"COLOUR=red, ", "", "bring back spec.env COLOUR (removed"},
		{"shop:1", "shop:2", "restore an earlier value of spec.image shop (changed"},
		{"shop:1", "shop:1, blog:1", "remove spec.image blog (added"},
		{"value: 1h", "value: 2h", "restore an earlier value of ClusterConfiguration.apiServer.extraArgs event-ttl (changed"},
		{"echo hello", "echo bye", "restore an earlier value of Plugin greet (changed"},
		{"  hosts:", "  swap: keep\n  hosts:", "restore an earlier value of spec.swap (changed"},
	} {
		first, current := Start(uid), edited(t, test.old, test.later)
		history := first.After(between(t, edited(t), current), noon)
		// The colleague has other paths, and has made edits of their own.
		back := between(t, current, edited(t, "/home/ann", "/home/bob", "SIZE=small", "SIZE=large"))
		for _, seen := range []Seen{{}, Seen{}.With(first.Current(), true), Seen{}.With("of another cluster", true)} {
			if got, want := strings.Join(history.Undone(back, seen), "\n"), test.want+" 2030-01-02 12:00 UTC)"; got != want {
				t.Errorf("having seen %v:\n got %s\nwant %s", seen, got, want)
			}
		}
		if got := history.Undone(back, Seen{}.With(history.Current(), true)); got != nil {
			t.Errorf("its own author cannot take back %s: %s", test.later, got)
		}
	}
}

func TestAFileThatHasTheLaterChangesMayBeEditedByAnyone(t *testing.T) {
	current := edited(t, "COLOUR=red", "COLOUR=blue")
	history := Start(uid).After(between(t, edited(t), current), noon)
	for _, next := range []*clusterfile.Clusterfile{
		current,
		edited(t, "COLOUR=red", "COLOUR=green"),
		edited(t, "COLOUR=red, SIZE=small", "COLOUR=blue", "tier: web", "zone: a", "192.0.2.12]", "192.0.2.11]"),
	} {
		if got := history.Undone(between(t, current, next), Seen{}); got != nil {
			t.Error(got)
		}
	}
	if after := history.After(between(t, current, edited(t, "COLOUR=red", "COLOUR=blue", "/home/ann", "/home/bob")), noon); len(after) != len(history) {
		t.Errorf("another key and other paths made a revision: %+v", after)
	}
}

func TestAFileThatWasAppliedWithoutSomeNodesHasNotSeenThemAdded(t *testing.T) {
	grown := edited(t, "192.0.2.12]", "192.0.2.13]")
	history := Start(uid).After(between(t, edited(t), grown), noon)
	if got := history.Undone(between(t, grown, edited(t)), Seen{}.With(history.Current(), false)); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestTheHistoryStaysSmallAndHoldsNoValue(t *testing.T) {
	for _, last := range []string{"192.0.2.12]", "192.0.2.250]"} {
		history, current, ids := Start(uid), edited(t, "192.0.2.12]", last), map[string]bool{}
		for i := range maxRevisions + 10 {
			next := edited(t, "192.0.2.12]", last, "tier: web", fmt.Sprint("tier: planted", i%2))
			history, current = history.After(between(t, current, next), noon), next
			ids[history.Current()] = true
		}
		stored, _ := json.MarshalIndent(history, "  ", "  ")
		if len(ids) != maxRevisions+10 || len(history) > maxRevisions || len(stored) > 128<<10 || strings.Contains(string(stored), "planted") {
			t.Errorf("%d IDs, %d revisions and %d bytes:\n%.500s", len(ids), len(history), len(stored), stored)
		}
	}
}

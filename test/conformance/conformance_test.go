//go:build linux

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	const name = "[sig-node] Pods should run"
	for _, tt := range []struct {
		about     string
		states    []string
		cannotRun bool
		// want counts passed, failedBefore, failed, notRun and cannotRun.
		want  [5]int
		fails bool
	}{
		{"passed", []string{"passed"}, false, [5]int{1, 0, 0, 0, 0}, false},
		{"left out of a later run", []string{"passed", "skipped"}, false, [5]int{1, 0, 0, 0, 0}, false},
		{"cut off, and resumed", []string{"interrupted", "passed"}, false, [5]int{1, 0, 0, 0, 0}, false},
		{"passed at the second try", []string{"failed", "passed"}, false, [5]int{1, 1, 0, 0, 0}, false},
		{"failed at the second try", []string{"passed", "failed"}, false, [5]int{0, 0, 1, 0, 0}, true},
		{"timed out", []string{"timedout"}, false, [5]int{0, 0, 1, 0, 0}, true},
		{"panicked", []string{"panicked", "interrupted"}, false, [5]int{0, 0, 1, 0, 0}, true},
		{"never chosen", []string{"skipped"}, false, [5]int{0, 0, 0, 1, 0}, true},
		{"skipped itself at the second try", []string{"passed", "skipped:too few nodes"}, false, [5]int{0, 0, 0, 1, 0}, true},
		{"cut off at the second try", []string{"passed", "interrupted"}, false, [5]int{0, 0, 0, 1, 0}, true},
		{"no report", nil, false, [5]int{0, 0, 0, 1, 0}, true},
		{"cannot run", []string{"skipped"}, true, [5]int{0, 0, 0, 0, 1}, false},
		{"a reason excuses no failure", []string{"failed"}, true, [5]int{0, 0, 1, 0, 0}, true},
	} {
		t.Run(tt.about, func(t *testing.T) {
			var reports []report
			for _, state := range tt.states {
				spec := specReport{ContainerHierarchyTexts: []string{"[sig-node] Pods", ""}, LeafNodeType: "It", LeafNodeText: "should run"}
				spec.State, spec.Failure.Message, _ = strings.Cut(state, ":")
				reports = append(reports, report{SpecReports: []specReport{spec}})
			}
			reasons := map[string]string{}
			if tt.cannotRun {
				reasons[name] = "no such hardware"
			}
			counted := newTally("part", []string{name}, reasons, reports)
			got := [5]int{len(counted.passed), len(counted.failedBefore), len(counted.failed), len(counted.notRun), len(counted.cannotRun)}
			if got != tt.want || (counted.err() != nil) != tt.fails {
				t.Errorf("got %v and the error %v, want %v and a failure: %t", got, counted.err(), tt.want, tt.fails)
			}
		})
	}
}

func TestPartsOfATest(t *testing.T) {
	for test, want := range map[string][]string{
		"[sig-apps] Job should run [Conformance]":                  {"parallel"},
		"[sig-apps] Daemon set [Serial] should run [Conformance]":  {"serial"},
		"[sig-node] Taints evict [Disruptive] [Conformance]":       {"serial"},
		"[sig-network] DNS should answer [Conformance]":            {"parallel", "two-subnets"},
		"[sig-network] Netpol should deny [Feature:NetworkPolicy]": {"policy", "two-subnets"},
		"[sig-node] Pods should run [NodeConformance]":             nil,
	} {
		var got []string
		for _, p := range allParts() {
			if p.has(test) {
				got = append(got, p.name)
			}
			if p.has(test) && isSerial(test) && p.processesFor(options{processes: 8}, 29) != 1 {
				t.Errorf("%s would run beside others", test)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s is in %v, want %v", test, got, want)
		}
	}
}

func TestFocusIsExact(t *testing.T) {
	focus := regexp.MustCompile(exactly([]string{"[a] runs (twice)", "[b] stops"}))
	for test, want := range map[string]bool{"[a] runs (twice)": true, "[b] stops": true, "[b] stops late": false, "b stops": false} {
		if got := focus.MatchString("Kubernetes e2e suite " + test); got != want {
			t.Errorf("%s: chosen is %t", test, got)
		}
	}
}

func TestRemoveReportsKeepsOtherFiles(t *testing.T) {
	folder := t.TempDir()
	prefix, err := newReportPrefix(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{prefix + ".json", prefix + ".log", filepath.Join(folder, "notes.json")} {
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := removeReports(folder); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(folder); err != nil || len(left) != 1 || left[0].Name() != "notes.json" {
		t.Errorf("left are %v (%v), want only notes.json", left, err)
	}
}

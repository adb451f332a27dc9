package progress

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/pkg/processor"
)

func TestTimeline(t *testing.T) {
	timeline := NewTimeline(at(0))
	for _, e := range []processor.Event{
		event(0, processor.EventNode, "m0", "", "master"),
		event(0, processor.EventNode, "w0", "", "node"),
		event(0, processor.EventStarted, "", "Preflight", ""),
		event(1, processor.EventDone, "", "Preflight", ""),
		event(1, processor.EventSkipped, "m0", "Bootstrap", ""),
		event(1, processor.EventWaiting, "w0", "Join", "Init"),
		event(2, processor.EventStarted, "m0", "Join", ""),
		event(2, processor.EventStep, "m0", "Join", "issue certificates"),
		event(3, processor.EventStep, "m0", "Join", "join etcd"),
		event(4, processor.EventStarted, "w0", "Join", ""),
		event(5, processor.EventFailed, "m0", "Join", "no"),
	} {
		timeline.Handle(e)
	}
	if diff := cmp.Diff([]string{"Took 7.0s:", "  Preflight 1.0s, Join 5.0s"}, timeline.Summary(at(7))); diff != "" {
		t.Error(diff)
	}

	var written bytes.Buffer
	var trace struct {
		TraceEvents []struct {
			Name, Ph     string
			Tid, Ts, Dur int
			Args         struct {
				Name   string
				Failed bool
			}
		}
	}
	if err := timeline.WriteTrace(&written, "apply", at(7)); err != nil {
		t.Fatal(err)
	} else if err := json.Unmarshal(written.Bytes(), &trace); err != nil {
		t.Fatal(err)
	}
	tracks, got := map[int]string{}, []string{}
	for _, e := range trace.TraceEvents {
		if e.Name == "thread_name" {
			tracks[e.Tid] = e.Args.Name
		} else if e.Ph == "X" {
			got = append(got, fmt.Sprintf("%s: %s %d+%d %t", tracks[e.Tid], e.Name, e.Ts/1e6, e.Dur/1e6, e.Args.Failed))
		}
	}
	want := []string{
		"slipway: Preflight 0+1 false", "w0: waiting for Init 1+3 false", "m0: Join 2+3 true",
		"m0: issue certificates 2+1 false", "m0: join etcd 3+2 true", "w0: Join 4+3 false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPhaseThatRunsTwiceIsNotChargedForTheTimeBetween(t *testing.T) {
	timeline := NewTimeline(at(0))
	for _, start := range []int{0, 20} {
		timeline.Handle(event(start, processor.EventStarted, "", "Check", ""))
		timeline.Handle(event(start+1, processor.EventDone, "", "Check", ""))
	}
	if diff := cmp.Diff([]string{"Took 30.0s:", "  Check 2.0s"}, timeline.Summary(at(30))); diff != "" {
		t.Error(diff)
	}
}

package journal

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAnEntryReplacesItsStart(t *testing.T) {
	began := Entry{Time: time.Now().UTC(), Operator: "alice", Command: "apply", Outcome: Unfinished}
	ended, other := began, began
	ended.Outcome, other.Operator = Succeeded, "bob"
	text := with(with(with("a later format\n", began), other), ended)
	if got := parse(text); len(got) != 2 || got[0].Operator != "bob" || got[1].Outcome != Succeeded || !strings.HasPrefix(text, "a later format") {
		t.Errorf("got %s", text)
	}
}

func TestTheOldestEntriesMakeWay(t *testing.T) {
	text, details := "", slices.Repeat([]string{strings.Repeat("é", 1000)}, 1000)
	for second := range 150 {
		text = with(text, Entry{Time: time.Unix(int64(second), 0), Details: details})
	}
	got := parse(text)
	if last := got[len(got)-1]; len(text) > maxBytes || len(got) < 100 || last.Time.Unix() != 149 || last.Details[maxDetails] != "and 980 more" {
		t.Errorf("%d bytes, and %d entries up to %v", len(text), len(got), last.Time)
	}
}

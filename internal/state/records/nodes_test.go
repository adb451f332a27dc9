package records

import (
	"fmt"
	"slices"
	"testing"
)

func TestRemovedNodesAreRefusedUntilTheyAreAddedAgain(t *testing.T) {
	record := &Record{Nodes: []Node{{Name: "stays"}, {Name: "leaving", Leaving: true}, {Name: "dead"}, {Name: "back"}}}
	record.Remove("dead", false)
	record.Remove("back", true)
	record.Nodes = append(record.Nodes, Node{Name: "back"})
	if got := record.Refused(); !slices.Equal(got, []string{"dead", "leaving"}) {
		t.Errorf("got %q", got)
	}
	for i := range 2 * remembered {
		record.Remember(Node{Name: fmt.Sprint("clean-", i)})
	}
	if len(record.Removed) != remembered || !slices.Contains(record.Refused(), "dead") {
		t.Errorf("%d are remembered, the first being %+v", len(record.Removed), record.Removed[0])
	}
}

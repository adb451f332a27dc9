package problem

import (
	"errors"
	"fmt"
	"testing"
)

func TestProblemsAreToldOnceWithTheirNodes(t *testing.T) {
	var problems List
	if problems.Add("a", nil); problems.Err() != nil {
		t.Fatalf("no problem is %v", problems.Err())
	}
	swap := errors.New("swap is on")
	if problems.Add("a", swap); problems.Error() != "a: swap is on" {
		t.Errorf("one problem reads %q", problems.Error())
	}
	problems.Add("b", errors.Join(swap, errors.Join(errors.New("no systemd"), fmt.Errorf("%w: %w", errors.New("unreachable"), errors.New("no route")))))
	problems.Addf("", "%d masters", 2)
	if want := "4 problems:\n- a, b: swap is on\n- b: no systemd\n- b: unreachable: no route\n- 2 masters"; problems.Error() != want {
		t.Errorf("got:\n%s\nwant:\n%s", problems.Error(), want)
	}
}

package progress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	// maxGroups and maxNames bound a short plan: the groups of one action, and the names and ranges of one group.
	maxGroups, maxNames = 5, 6
	planWidth           = 76
	planIndent          = "           "
)

// group is the nodes that have the same action and steps.
type group struct {
	action       processor.Action
	nodes, steps []string
}

// Plan describes changes in full, with the nodes that have the same steps together.
func Plan(changes []processor.Change) []string { return planLines(changes, false) }

// shortPlan has a length that does not grow with the number of nodes.
func shortPlan(changes []processor.Change) []string { return planLines(changes, true) }

func planLines(changes []processor.Change, short bool) []string {
	if len(changes) == 0 {
		return []string{"Plan: nothing to change"}
	}
	var totals, lines []string
	for _, groups := range groupChanges(changes) {
		action, nodes, leftOut := groups[0].action, 0, 0
		for i, each := range groups {
			if each.nodes[0] != "" {
				nodes += len(each.nodes)
			}
			if short && i >= maxGroups {
				leftOut += len(each.nodes)
			} else {
				lines = append(lines, each.lines(short)...)
			}
		}
		if leftOut > 0 {
			lines = append(lines, fmt.Sprintf("  %-8s %d more, with other steps; the log has them", action, leftOut))
		}
		if nodes > 0 {
			totals = append(totals, fmt.Sprintf("%d to %s", nodes, action))
		}
	}
	return append([]string{strings.TrimSpace("Plan: " + strings.Join(totals, ", "))}, lines...)
}

// groupChanges returns the groups of each action. The changes of one action follow each other.
func groupChanges(changes []processor.Change) (byAction [][]group) {
	for i, change := range changes {
		if i == 0 || change.Action != changes[i-1].Action {
			byAction = append(byAction, nil)
		}
		groups := &byAction[len(byAction)-1]
		if at := slices.IndexFunc(*groups, func(g group) bool { return g.nodes[0] != "" && slices.Equal(g.steps, change.Steps) }); at >= 0 {
			(*groups)[at].nodes = append((*groups)[at].nodes, change.Node)
		} else {
			*groups = append(*groups, group{change.Action, []string{change.Node}, change.Steps})
		}
	}
	return byAction
}

func (g group) lines(short bool) []string {
	var names []string
	named := 0
	for _, run := range runsOf(g.nodes) {
		if short && len(names) == maxNames {
			names = append(names, fmt.Sprintf("and %d more", len(g.nodes)-named))
			break
		}
		if named += len(run); len(run) == 1 {
			names = append(names, cmp.Or(run[0], "the cluster"))
		} else {
			names = append(names, run[0]+" to "+run[len(run)-1])
		}
	}
	lines := fill(names, ",", planIndent)
	lines[0] = fmt.Sprintf("  %-8s %s", g.action, strings.TrimSpace(lines[0]))
	return append(lines, fill(g.steps, ";", planIndent+"  ")...)
}

// runsOf gathers three or more names that count up by one. Any other name is a run of its own.
func runsOf(names []string) (runs [][]string) {
	for len(names) > 0 {
		length := 1
		for length < len(names) && names[length] == successor(names[length-1]) {
			length++
		}
		if length < 3 {
			length = 1
		}
		runs, names = append(runs, names[:length]), names[length:]
	}
	return runs
}

func successor(name string) string {
	stem := strings.TrimRight(name, "0123456789")
	number, err := strconv.Atoi(name[len(stem):])
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s%0*d", stem, len(name)-len(stem), number+1)
}

// fill puts as many whole items on each line as fit.
func fill(items []string, separator, indent string) (lines []string) {
	for i, item := range items {
		if item = printable(item); i < len(items)-1 {
			item += separator
		}
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+item) < planWidth {
			lines[last] += " " + item
		} else {
			lines = append(lines, indent+item)
		}
	}
	return lines
}

// jsonPlan is one line, for a program that reads along.
func jsonPlan(changes []processor.Change) []string {
	line, _ := json.Marshal(struct { // plain data always encodes
		Event   processor.EventKind `json:"event"`
		Changes []processor.Change  `json:"changes"`
	}{processor.EventPlan, changes})
	return []string{string(line)}
}

package main

import (
	"fmt"
	"os"
	"text/tabwriter"
)

type caseKind struct {
	operation operation
	fault     fault
}

// tally counts the cases whose fault struck while the command ran.
type tally struct {
	converged map[caseKind]int
	// cured counts the data faults.
	cured  map[operation]int
	failed int
}

func (t *tally) add(op operation, struck []hit) {
	if t.converged == nil {
		t.converged = map[caseKind]int{}
	}
	for _, each := range struck {
		t.converged[caseKind{op, each.fault}]++
	}
}

func (t *tally) addCured(op operation) {
	if t.cured == nil {
		t.cured = map[operation]int{}
	}
	t.cured[op]++
}

func (t *tally) print() {
	table, total := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), 0
	for _, fault := range allFaults() {
		fmt.Fprint(table, "\t", fault)
	}
	for _, op := range commands() {
		fmt.Fprint(table, "\n", op)
		for _, fault := range allFaults() {
			count := t.converged[caseKind{op, fault}]
			total += count
			fmt.Fprint(table, "\t", count)
		}
	}
	fmt.Fprintln(table)
	for _, op := range dataFaults() {
		total += t.cured[op]
		fmt.Fprint(table, "\n", op, "\t", t.cured[op])
	}
	fmt.Fprintf(table, "\n%d cases converged, %d failed\n", total, t.failed)
	_ = table.Flush()
}

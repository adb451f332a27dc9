package kubeadm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is one fault in a document.
type Problem struct {
	// Line is 0 when the fault has no single place, as after a merge.
	Line int
	// Path starts with the kind, as in ClusterConfiguration.apiServer.extraArgs.secure-port.
	Path    string
	Message string
}

// String returns the problem on one line.
func (p Problem) String() string {
	text := p.Message
	if p.Path != "" {
		text = p.Path + ": " + text
	}
	if p.Line > 0 {
		text = fmt.Sprintf("line %d: %s", p.Line, text)
	}
	return text
}

// Problems is the error with which Parse and Merge refuse documents.
type Problems []Problem

// Error returns one line per problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func sorted(problems []Problem) []Problem {
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Path, b.Path))
	})
	return slices.Compact(problems)
}

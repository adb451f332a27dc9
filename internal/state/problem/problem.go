// Package problem lets a check report all that it finds at once.
package problem

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway/slipway/internal/output/lines"
)

// ErrNoCluster is wrapped by the error for a cluster that does not exist.
var ErrNoCluster = errors.New("there is no cluster")

// Problem is one reason not to go on, with its cure. Node is empty for the cluster as a whole.
type Problem struct{ Node, Message string }

// List lets a check report all that it found at once.
type List []Problem

// Addf adds a problem.
func (p *List) Addf(node, format string, args ...any) {
	*p = append(*p, Problem{node, fmt.Sprintf(format, args...)})
}

// Add adds an error, or each of the errors that errors.Join made it from. It ignores nil.
func (p *List) Add(node string, err error) {
	if err == nil {
		return
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.HasPrefix(err.Error(), joined.Unwrap()[0].Error()+"\n") {
		for _, each := range joined.Unwrap() {
			p.Add(node, each)
		}
		return
	}
	*p = append(*p, Problem{node, err.Error()})
}

// Err returns nil if there are no problems.
func (p List) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

// Lines has each message once, with the nodes that it concerns.
func (p List) Lines() []string {
	var order []string
	nodes := map[string][]string{}
	for _, problem := range p {
		if _, seen := nodes[problem.Message]; !seen {
			order, nodes[problem.Message] = append(order, problem.Message), nil
		}
		if problem.Node != "" {
			nodes[problem.Message] = append(nodes[problem.Message], problem.Node)
		}
	}
	for i, message := range order {
		if concerned := nodes[message]; len(concerned) > 1 || (len(concerned) == 1 && !lines.NamesHost(message, concerned[0])) {
			order[i] = strings.Join(concerned, ", ") + ": " + message
		}
	}
	return order
}

func (p List) Error() string {
	all := p.Lines()
	if len(all) == 1 {
		return all[0]
	}
	return fmt.Sprintf("%d problems:\n- %s", len(all), strings.Join(all, "\n- "))
}

// Invalid marks an error as the fault of the Clusterfile or the command line.
type Invalid struct{ Err error }

func (e Invalid) Error() string { return e.Err.Error() }
func (e Invalid) Unwrap() error { return e.Err }

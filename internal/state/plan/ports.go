package plan

import (
	"slices"

	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// checkNewPorts refuses the ports that a container cannot be given.
func checkNewPorts(p *planner) (problems problem.List) {
	for _, node := range p.Members() {
		if node.GetsOtherPorts() {
			problems.Add(node.Label(), node.Ports.Err)
		}
	}
	return problems
}

// PortSteps tell how a run changes the ports that a node publishes.
func PortSteps(node *snapshot.Node) (steps []string) {
	if node.Ports.Interrupted {
		steps = append(steps, "remove the spare container that an interrupted run has left")
	}
	if !node.GetsOtherPorts() {
		return steps
	}
	list := func(verb string, ports, except []clusterfile.Port) {
		for _, port := range ports {
			if !slices.Contains(except, port) {
				steps = append(steps, verb+port.String())
			}
		}
	}
	list("stop publishing ", node.Ports.Published, node.Host.Container.Ports)
	list("publish ", node.Host.Container.Ports, node.Ports.Published)
	return append(steps, "restart the node in a new container, with its data")
}

package main

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// The data faults are operations of a chain: each does its damage, and follows the product's cure.
const (
	lostData      operation = "lost-data"
	staleData     operation = "stale-data"
	corruptData   operation = "corrupt-data"
	damagedRecord operation = "damaged-record"
	returningNode operation = "returning-node"
)

func dataFaults() []operation {
	return []operation{lostData, staleData, corruptData, damagedRecord, returningNode}
}

func (op operation) isDataFault() bool { return slices.Contains(dataFaults(), op) }

// chainOf orders the chosen operations, leaves out the data faults that the seed's cluster cannot
// have, and returns the shape to start with. Every fourth seed meets them with its only master.
func chainOf(seed int, chosen []operation) ([]operation, shape) {
	start, early := shapeOf(seed), seed%4 == 0
	met := start.size
	order := slices.Concat([]operation{create, scaleUp}, dataFaults(), upkeep(), []operation{scaleDown, upgrade, reset})
	if early {
		met = start.founders
		order = slices.Concat([]operation{create}, dataFaults(), upkeep(), []operation{scaleUp, scaleDown, upgrade, reset})
	}
	if slices.ContainsFunc(chosen, operation.isDataFault) && !slices.Contains(chosen, scaleUp) {
		start = shape{founders: met, size: met}
	}
	return slices.DeleteFunc(order, func(op operation) bool {
		switch {
		case op == create:
			return false
		// Without a majority of others, nothing tells old data from the latest.
		case op == staleData && cureFor(met-1, 1) != rejoin:
			return true
		// A removed container is destroyed.
		case op == returningNode && onContainers(seed):
			return true
		}
		return !slices.Contains(chosen, op)
	}), start
}

// cure is what brings a cluster back once some masters' etcd data is gone.
type cure string

const (
	rejoin         cure = "apply"
	restoreLatest  cure = "restore --from"
	restoreEarlier cure = "restore of the earlier backup"
)

func cureFor(masters, damaged int) cure {
	switch sound := masters - damaged; {
	case sound == 0:
		return restoreEarlier
	case 2*sound > masters:
		return rejoin
	}
	return restoreLatest
}

// restarted is what starts again on the damaged data.
type restarted string

const (
	etcdAlone    restarted = "etcd"
	withKubelet  restarted = "kubelet and etcd"
	wholeMachine restarted = "the machine"
)

// damage is the plan of one fault in etcd's data.
type damage struct {
	victims  []machine
	restarts restarted
	// page chooses where the database is overwritten.
	page int
}

// drawDamage favours the founder, whose manifest once named only itself.
func drawDamage(random *rand.Rand, op operation, masters []machine) damage {
	drawn := damage{victims: masters[:1], restarts: []restarted{wholeMachine, withKubelet, wholeMachine, etcdAlone}[random.IntN(4)], page: random.IntN(1 << 16)}
	switch choice := random.IntN(4); {
	case choice == 0 && op != staleData:
		drawn.victims = masters
	case choice == 1:
		drawn.victims = masters[len(masters)-1:]
	}
	return drawn
}

// drawRecordCopies returns the masters whose copy is cut short. With none, the Secret is garbled.
func drawRecordCopies(random *rand.Rand, masters []machine) []machine {
	one := random.IntN(len(masters))
	return [][]machine{nil, masters[one : one+1], masters}[random.IntN(3)]
}

// problem is one entry of `slipway status -o json`.
type problem struct{ Kind, Node, Message string }

// namesEach reports whether every one of the machines is in a problem of that kind.
func namesEach(problems []problem, kind string, machines []machine) bool {
	return !slices.ContainsFunc(machines, func(m machine) bool {
		return !slices.ContainsFunc(problems, func(p problem) bool {
			text := p.Node + " " + p.Message
			return p.Kind == kind && (strings.Contains(text, m.name) || strings.Contains(text, m.label()))
		})
	})
}

// missingRows returns those of written that found lacks.
func missingRows(written, found []string) []string {
	return slices.DeleteFunc(slices.Clone(written), func(row string) bool { return slices.Contains(found, row) })
}

func onlyDrift(problems []problem) bool {
	return len(problems) > 0 && !slices.ContainsFunc(problems, func(p problem) bool { return p.Kind != "drift" })
}

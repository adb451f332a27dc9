package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

type operation string

const (
	create    operation = "create"
	scaleUp   operation = "scale-up"
	scaleDown operation = "scale-down"
	upgrade   operation = "upgrade"
	reset     operation = "reset"
	backUp    operation = "backup"
	restore   operation = "restore"
	reboot    operation = "reboot"
)

// commands are the operations during which faults strike.
func commands() []operation { return slices.DeleteFunc(allOperations(), operation.isDataFault) }

// allOperations only grows at its end, since an operation's place chooses its dice.
func allOperations() []operation {
	return slices.Concat([]operation{create, scaleUp, scaleDown, upgrade, reset}, dataFaults(), upkeep())
}

// upkeep are the commands that leave the nodes and the versions as they are.
func upkeep() []operation { return []operation{backUp, restore, reboot} }

// pace returns about how many different events an operation logs, and how long most are apart.
func (op operation) pace(containers bool, shape shape) (events int, apart time.Duration) {
	switch {
	case op == reset && containers:
		return 4, 100 * time.Millisecond
	case op == reset:
		return 12, 200 * time.Millisecond
	case op == backUp:
		return 3, 300 * time.Millisecond
	case op == scaleDown:
		return 14, 500 * time.Millisecond
	case op == create:
		return 10 + 8*shape.founders, 1500 * time.Millisecond
	}
	return 26, 1500 * time.Millisecond
}

type fault string

const (
	kill      fault = "kill"
	cut       fault = "cut"
	partition fault = "partition"
	restart   fault = "restart"
)

func allFaults() []fault { return []fault{kill, cut, partition, restart} }

// longPartition outlasts both SSH's keep-alive and the lock's heartbeat.
const longPartition = 40 * time.Second

// trial is the plan of one case.
type trial struct {
	fault fault
	// The fault comes once the link's runs have logged this many different events, the last of them in
	// this run, and after a delay.
	events int
	delay  time.Duration
	// It hits the node that the last event is about, if atWork and there is one; otherwise pick chooses.
	atWork bool
	pick   int
	// length is that of a partition, which heals sooner if the command ends.
	length time.Duration
}

func onContainers(seed int) bool { return seed%3 == 0 }

// shape says how many machines a chain has, and with how many of them it starts. The second is the worker.
type shape struct{ founders, size int }

func shapeOf(seed int) shape {
	if seed%2 == 1 {
		return shape{founders: 1, size: 3}
	}
	return shape{founders: 2, size: 4}
}

// dice are each link's own, so that leaving one out does not change the others.
func dice(seed int, op operation) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(seed), uint64(slices.Index(allOperations(), op))))
}

// drawTrials spreads a link's cases over the whole operation.
func drawTrials(random *rand.Rand, op operation, containers bool, shape shape, count int) []trial {
	events, apart := op.pace(containers, shape)
	moments := random.Perm(events)[:min(count, events)]
	slices.Sort(moments)
	faults := allFaults()
	if containers {
		faults = []fault{kill, partition, restart}
	}
	var trials []trial
	for _, moment := range moments {
		next := trial{
			fault: faults[random.IntN(len(faults))], events: moment + 1, delay: time.Duration(random.Int64N(int64(apart))),
			atWork: random.IntN(3) > 0, pick: random.IntN(12), length: time.Duration(3+random.IntN(10)) * time.Second,
		}
		if random.IntN(3) == 0 {
			next.length = longPartition
		}
		trials = append(trials, next)
	}
	return trials
}

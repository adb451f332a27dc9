package phases

import (
	"context"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/run"
)

const registryName = "Registry"

// Registry makes the applications' container images available to the nodes.
func Registry() Phase {
	return withSteps(Phase{Name: registryName, Nodes: func(*Task) bool { return false }})
}

// servedImages lists what the registry is to hold after the run.
func servedImages(context.Context, *run.Task, *cluster.Record) ([]cluster.ServedImage, error) {
	return nil, nil
}

// addRegistry completes a node's Spec with its way to the registry.
func addRegistry(*run.Task, *install.Spec) error { return nil }

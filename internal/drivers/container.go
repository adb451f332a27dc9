package drivers

import (
	"github.com/slipway/slipway/internal/drivers/containers"
	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// containerNodes are made on Docker or Podman, from a group's field container.
var containerNodes = Declaration{
	Name:         clusterfile.DriverContainer,
	New:          func(in Inputs) infra.Driver { return containers.New(in.File, in.Options, in.Run) },
	Clusters:     containers.Clusters,
	NotInstalled: engine.ErrAbsent,
}

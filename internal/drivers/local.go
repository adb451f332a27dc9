package drivers

import (
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/local"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// thisMachine is the node of a group with local: true.
var thisMachine = Declaration{Name: clusterfile.DriverLocal, New: func(in Inputs) infra.Driver { return local.Driver{Runs: in.Run} }}

// Package drivers gives the built-in driver to Slipway's own commands.
package drivers

import (
	"github.com/slipway/slipway/internal/insider"
	"github.com/slipway/slipway/pkg/infradriver"
)

var hidden = infradriver.Internal(insider.Key{})

// What package processor needs of the built-in driver.
var (
	New      = hidden.New
	NewPool  = hidden.NewPool
	Clusters = hidden.Clusters
)

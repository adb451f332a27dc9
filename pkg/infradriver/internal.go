package infradriver

import (
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/insider"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Internal is for Slipway's own packages, and no part of the API: no other module can make its argument.
func Internal(insider.Key) internals { return internals{} } //nolint:revive // the type is hidden on purpose

// internals is what package processor needs of the built-in driver.
type internals struct{}

// New is the package's own, for a driver that is one of several.
func (internals) New(file *clusterfile.Clusterfile, opts Options, sharing logins.Sharing) Driver {
	return newCombined(file, opts, sharing)
}

// NewPool returns logins for several drivers to share. The caller closes it.
func (internals) NewPool(opts Options) *logins.Pool { return newPool(opts) }

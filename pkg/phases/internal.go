package phases

import (
	"github.com/slipway/slipway/internal/insider"
)

// Internal is for Slipway's own packages, and no part of the API: no other module can make its argument.
func Internal(insider.Key) builtin { return builtin{} } //nolint:revive // the type is hidden on purpose

// builtin has a method for each of Slipway's own phases. Users get them from processor.ApplyPhases.
type builtin struct{}

package processor

import (
	"github.com/slipway/slipway/internal/insider"
	"github.com/slipway/slipway/pkg/phases"
)

// What the other packages under pkg keep from users.
var (
	builtin = phases.Internal(insider.Key{})
)

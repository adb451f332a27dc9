//go:build e2e && full

package e2e

import (
	"sync"
	"testing"
)

// Tests with a cluster run one after another. The last, TestHighlyAvailableCluster, waits out
// Kubernetes' timeouts for minutes, and the longer tests that need no cluster take turns meanwhile.
var turn sync.Mutex

// takeFirstTurn puts a test off until the serial ones have ended. It then runs alone until it calls share.
func takeFirstTurn(t *testing.T) (share func()) {
	turn.Lock()
	share = sync.OnceFunc(turn.Unlock)
	t.Cleanup(share)
	t.Parallel()
	return share
}

// takeTurn is for a test that has no cluster.
func takeTurn(t *testing.T) {
	t.Parallel()
	turn.Lock()
	t.Cleanup(turn.Unlock)
}

package phases

import (
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestNewMastersGetTheNamesInTheRecord(t *testing.T) {
	state := newWorkshop(t).cluster(twoNodes, "")
	state.Leader.API = &infradriver.APIAccess{Endpoint: "demo.test:6443"}
	state.Record = &records.Record{ExtraSANs: []string{"added.test"}}
	if names := masterPKI(run.NewTask(state, state.Leader, silent{}, false)).APIServerSANs; !slices.Contains(names, "added.test") {
		t.Errorf("got %q", names)
	}
}

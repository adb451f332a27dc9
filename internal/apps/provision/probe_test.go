package provision

import (
	"testing"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestTheRegistrysPortMustBeFreeOnlyIfItIsNeeded(t *testing.T) {
	w := fake.New(t, base.RegistryProgram)
	served := []records.ServedImage{{Name: "a.test/web:1", Digest: "sha256:0", Loaded: true}}
	for name, test := range map[string]struct {
		served        []records.ServedImage
		program, want string
	}{
		"nothing to serve": {nil, "nginx", ""},
		"a taken port":     {served, "nginx", "port 5001 is taken"},
		"its own port":     {served, "registry", ""},
	} {
		c := w.Running(fake.TwoNodes, "")
		c.Record.Served, c.Leader.Facts.Listening = test.served, []uint16{5001}
		r := c.Run()
		fake.NodeOf(r.Leader).Output = `LISTEN 0 4096 192.0.2.2:5001 *:* users:(("` + test.program + `",pid=7,fd=3))`
		fake.WantError(t, name, Probe(t.Context(), r.Task(nil)).Err(), test.want)
	}
}

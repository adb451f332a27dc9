package plan_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestAChangeOfPortsIsPlannedOrRefused(t *testing.T) {
	spec := func(ports string) string {
		return "hosts: [" + fake.Master + ", {roles: [node], container: {ports: [" + ports + "]}}]"
	}
	c := fake.New(t).Running(spec("'8080:80', '8443:443'"), "")
	worker := c.Nodes[1]
	worker.Ports = infradriver.Ports{Published: worker.Host.Container.Ports, Outdated: true}
	c.Edit(spec("'8081:80', '8443:443'"), "")
	const want = "[{update demo-node-1 [stop publishing 127.0.0.1:8080:80/tcp publish 127.0.0.1:8081:80/tcp restart the node in a new container, with its data]}]"
	if made := c.MustPlan(); fmt.Sprint(made.Changes(nil, nil)) != want || made.Settled {
		t.Errorf("got %v, settled: %t", made.Changes(nil, nil), made.Settled)
	}
	worker.Ports.Err = errors.New("port 8081 is in use")
	fake.WantError(t, "a port that is taken", c.Refusal(), "port 8081 is in use")
}

package processor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// fakeStopper takes the machines in ssh for SSH hosts, and refuses to stop the one named fragile.
type fakeStopper struct {
	*fakeDriver
	ssh     []string
	fragile string

	mutex   sync.Mutex
	stopped []string
}

func (d *fakeStopper) Open(ctx context.Context, hosts []clusterfile.Host) ([]*infradriver.Machine, error) {
	machines, err := d.fakeDriver.Open(ctx, hosts)
	for _, machine := range machines {
		machine.Disposable = !slices.Contains(d.ssh, machine.Host.Name)
	}
	return machines, err
}

func (d *fakeStopper) CheckStop(_ context.Context, machine *infradriver.Machine) error {
	if machine.Host.Name == d.fragile {
		return errors.New("it has autoRemove")
	}
	return nil
}

func (d *fakeStopper) Stop(_ context.Context, machine *infradriver.Machine) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.stopped, machine.State = append(d.stopped, machine.Host.Name), infradriver.Stopped
	return nil
}

func stoppable(t *testing.T) (*bench, *fakeStopper) {
	b := newBench(t, 2).started()
	stopper := &fakeStopper{fakeDriver: b.driver}
	b.opts.Driver = stopper
	return b, stopper
}

func TestStopTakesWorkersFirstAndLeavesHosts(t *testing.T) {
	b, stopper := stoppable(t)
	stopper.ssh = []string{worker2}
	result, err := Stop(t.Context(), b.file, b.opts)
	check(t, err)
	if !result.Changed || !slices.Equal(stopper.stopped, []string{worker1, master}) {
		t.Errorf("stopped %v, with the result %+v", stopper.stopped, result)
	}
	if !slices.ContainsFunc(b.events, func(e Event) bool { return e.Message == "SSH hosts are left as they are: "+worker2 }) {
		t.Errorf("the host is not mentioned in %+v", b.events)
	}
}

func TestStartAndStopRefuse(t *testing.T) {
	b, stopper := stoppable(t)
	stopper.fragile = master
	_, err := Stop(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeRefused, "Find", master, "autoRemove")

	for _, change := range []func(context.Context, *clusterfile.Clusterfile, Options) (*Result, error){Start, Stop} {
		stopper.ssh, b.driver.node.lockedBy = nil, "a colleague"
		_, err = change(t.Context(), b.file, b.opts)
		wantFailure(t, err, CodeRefused, "Find", "", "a colleague")

		stopper.ssh, b.driver.node.lockedBy = []string{master, worker1, worker2}, ""
		_, err = change(t.Context(), b.file, b.opts)
		wantFailure(t, err, CodeRefused, "Find", "", "has no containers")
	}
	if len(stopper.stopped) > 0 {
		t.Errorf("stopped %v", stopper.stopped)
	}
}

package drivers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/pkg/clusterfile"
)

var errNotInstalled = errors.New("not installed")

// fake has one machine that no host asks for, and notes each call with its machines.
type fake struct {
	name  string
	err   error
	calls *[]string
}

func (f fake) declaration() Declaration {
	return Declaration{
		Name: f.name, New: func(Inputs) infra.Driver { return f }, NotInstalled: errNotInstalled,
		Clusters: func(context.Context) ([]string, error) {
			if f.err != nil {
				return nil, f.err
			}
			return []string{"shared", f.name}, nil
		},
	}
}

func (f fake) Open(_ context.Context, hosts []clusterfile.Host) (machines []*infra.Machine, _ error) {
	if f.err != nil {
		return nil, f.err
	}
	for _, host := range append(hosts, clusterfile.Host{Name: f.name + "-found", Driver: f.name}) {
		machines = append(machines, &infra.Machine{Host: host, Disposable: host.Name != "lasting"})
	}
	return machines, nil
}

func (f fake) Create(_ context.Context, machines []*infra.Machine, _ infra.Setup) error {
	*f.calls = append(*f.calls, f.name+" creates "+namesOf(machines))
	return nil
}

func (f fake) Remove(_ context.Context, machines []*infra.Machine) error {
	*f.calls = append(*f.calls, f.name+" removes "+namesOf(machines))
	return nil
}

func (fake) Close() error { return nil }

func namesOf(machines []*infra.Machine) string {
	var names []string
	for _, machine := range machines {
		names = append(names, machine.Host.Name)
	}
	return strings.Join(names, " ")
}

func TestEachHostGoesToItsOwnDriver(t *testing.T) {
	var calls []string
	set := Set{fake{"a", nil, &calls}.declaration(), fake{"b", nil, &calls}.declaration(), fake{"unused", errors.New("broken"), &calls}.declaration()}
	driver := set.New(&clusterfile.Clusterfile{}, infra.Options{}, logins.Sharing{})
	machines, err := driver.Open(t.Context(), []clusterfile.Host{{Name: "b1", Driver: "b"}, {Name: "a1", Driver: "a"}, {Name: "lasting", Driver: "b"}})
	if got := namesOf(machines); err != nil || got != "b1 a1 lasting a-found b-found" {
		t.Fatalf("opened %s: %v", got, err)
	}
	err = errors.Join(driver.Create(t.Context(), machines[:3], infra.Setup{}), driver.Remove(t.Context(), machines[1:]))
	if want := []string{"a creates a1", "b creates b1", "a removes a1 a-found", "b removes b-found"}; err != nil || !slices.Equal(calls, want) {
		t.Errorf("got %q: %v", calls, err)
	}
	if err := driver.(infra.Stopper).Stop(t.Context(), machines[0]); err == nil {
		t.Error("a driver that is no Stopper has stopped a machine")
	}
	if _, err := driver.Open(t.Context(), []clusterfile.Host{{Name: "c1", Driver: "c"}}); err == nil {
		t.Error("a host of an unknown driver was opened")
	}
}

func TestFindingPassesOverADriverThatIsNotInstalled(t *testing.T) {
	broken := errors.New("broken")
	for title, test := range map[string]struct {
		a, b                 error
		machines, clusters   string
		openErr, clustersErr error
	}{
		"both work":     {nil, nil, "a-found b-found", "a b shared", nil, nil},
		"one is absent": {errNotInstalled, nil, "b-found", "b shared", nil, nil},
		"both are":      {errNotInstalled, errNotInstalled, "", "", errNotInstalled, nil},
		"one is broken": {nil, broken, "", "a shared", broken, broken},
	} {
		set := Set{fake{name: "a", err: test.a}.declaration(), sshHosts, fake{name: "b", err: test.b}.declaration()}
		machines, err := set.New(&clusterfile.Clusterfile{}, infra.Options{}, logins.Sharing{}).Open(t.Context(), nil)
		if got := namesOf(machines); got != test.machines || !errors.Is(err, test.openErr) {
			t.Errorf("%s: opened %q: %v", title, got, err)
		}
		if names, err := set.Clusters(t.Context()); strings.Join(names, " ") != test.clusters || !errors.Is(err, test.clustersErr) {
			t.Errorf("%s: found %q: %v", title, names, err)
		}
	}
}

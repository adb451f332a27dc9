// Package fake makes snapshots of clusters that do not exist, for tests of what is decided from them.
package fake

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Pieces of Clusterfiles. The addresses are never dialled: a Cluster has no driver.
const (
	Master   = "{roles: [master], container: {}}"
	Worker   = "{roles: [node], container: {}}"
	TwoNodes = "hosts: [" + Master + ", " + Worker + "]"
	TwoHosts = "hosts: [{roles: [master], ips: [192.0.2.2]}, {roles: [node], ips: [192.0.2.3]}]"
)

// Kubeadm returns a further document for a Clusterfile.
func Kubeadm(kind, body string) string {
	return "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: " + kind + "\n" + body + "\n"
}

// Hook returns another.
func Hook(name, action, scope string) string {
	return fmt.Sprintf("---\napiVersion: slipway/v1\nkind: Plugin\nmetadata: {name: %s}\nspec: {action: [%s], scope: [%s], data: 'true'}\n", name, action, scope)
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError wants an error that has the text, or none if that is empty.
func WantError(t *testing.T, name string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, want %q", name, err, text)
	}
}

// Reporter is a run.Reporter that keeps the warnings.
type Reporter struct {
	Warnings []string
	mutex    sync.Mutex
}

// Warn adds to Warnings.
func (r *Reporter) Warn(message string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.Warnings = append(r.Warnings, message)
}

// Step does nothing, like the other methods.
func (*Reporter) Step(string)                {}
func (*Reporter) Await(string)               {}
func (*Reporter) Log(string)                 {}
func (*Reporter) Bytes(string, int64, int64) {}

// Workshop makes clusters that share an image store.
type Workshop struct {
	t     *testing.T
	Store *desired.Store
}

// New gives the base these files besides the usual ones.
func New(t *testing.T, extra ...string) Workshop {
	store := &desired.Store{Dir: t.TempDir(), ReadOnly: true, Offline: true}
	fakebase.Store(t, store.Dir, extra...)
	t.Cleanup(store.Close)
	return Workshop{t, store}
}

// Resolve checks a Clusterfile with the given fields of spec, and further documents.
func (w Workshop) Resolve(spec, documents string) (*desired.Cluster, error) {
	w.t.Helper()
	text := fmt.Sprintf("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\nspec: {image: [%q], %s}\n%s", fakebase.Name, spec, documents)
	file, err := clusterfile.Load(strings.NewReader(text), clusterfile.LoadOptions{})
	Must(w.t, err)
	return w.Store.Resolve(w.t.Context(), &Reporter{}, file)
}

// Desired is Resolve for a Clusterfile that has no fault.
func (w Workshop) Desired(spec, documents string) *desired.Cluster {
	w.t.Helper()
	wanted, err := w.Resolve(spec, documents)
	Must(w.t, err)
	return wanted
}

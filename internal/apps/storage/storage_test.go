package storage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	ourClass      = "StorageClass/slipway-local"
	ourDeployment = "Deployment/slipway-storage"
)

var errCutOff = errors.New("cut off")

// fakeAPI holds objects by kind and name, and fails once it has taken cutAfter changes, if that is set.
type fakeAPI struct {
	stored   map[string]*kube.Object
	changes  []string
	cutAfter int
}

func newAPI(t *testing.T, documents ...string) *fakeAPI {
	api := &fakeAPI{stored: map[string]*kube.Object{}}
	api.add(t, documents...)
	return api
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func key(object *kube.Object) string { return object.GetKind() + "/" + object.GetName() }

func (f *fakeAPI) add(t *testing.T, documents ...string) {
	for _, document := range documents {
		object := &kube.Object{}
		check(t, yaml.Unmarshal([]byte(document), object))
		f.stored[key(object)] = object
	}
}

func (f *fakeAPI) Get(_ context.Context, like *kube.Object) (*kube.Object, error) {
	return f.stored[key(like)], nil
}

func (f *fakeAPI) List(_ context.Context, kind schema.GroupVersionKind) (found []kube.Object, _ error) {
	for _, object := range f.stored {
		if object.GroupVersionKind() == kind {
			found = append(found, *object)
		}
	}
	return found, nil
}

func (f *fakeAPI) Apply(_ context.Context, object *kube.Object) error {
	return f.change(object, func() { f.stored[key(object)] = object })
}

func (f *fakeAPI) Delete(_ context.Context, object *kube.Object) error {
	return f.change(object, func() { delete(f.stored, key(object)) })
}

func (f *fakeAPI) change(object *kube.Object, do func()) error {
	if f.cutAfter > 0 && len(f.changes) == f.cutAfter {
		f.cutAfter = 0
		return errCutOff
	}
	do()
	f.changes = append(f.changes, key(object))
	return nil
}

func specFor(wish Wish) Spec {
	return Spec{Wish: wish, Dir: "/volumes", ProvisionerImage: "example/provisioner:1", HelperImage: "example/busybox:1", MasterTaints: []string{"true"}}
}

func (f *fakeAPI) plan(t *testing.T, spec Spec) *Plan {
	t.Helper()
	plan, err := NewPlan(t.Context(), f, spec)
	check(t, err)
	f.changes = nil
	return plan
}

// settle returns what a run changes, and wants a second to change nothing.
func (f *fakeAPI) settle(t *testing.T, spec Spec) string {
	t.Helper()
	check(t, f.plan(t, spec).Apply(t.Context(), f))
	changes := strings.Join(f.changes, " ")
	if again := f.plan(t, spec); !again.Empty() {
		t.Errorf("a second run has work: %+v", again)
	}
	return changes
}

func (f *fakeAPI) names() string { return strings.Join(slices.Sorted(maps.Keys(f.stored)), " ") }

func (f *fakeAPI) oursIsDefault() bool {
	return f.stored[ourClass].GetAnnotations()[defaultMark] == "true"
}

func otherClass(mark, value string) string {
	return "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast, annotations: {" + mark + ": '" + value + "'}}}"
}

func TestWhoGetsTheClass(t *testing.T) {
	for wish, want := range map[Wish]bool{Preferred: true, Required: true, Unwanted: false} {
		api := newAPI(t)
		if changes := api.settle(t, specFor(wish)); strings.Contains(changes, ourClass) != want || !want && changes != "" {
			t.Errorf("wish %d changed %q", wish, changes)
		}
	}
}

func TestTheDefaultMarkIsTakenOnlyIfFree(t *testing.T) {
	for other, want := range map[string]bool{
		otherClass(defaultMark, "false"): true, otherClass(defaultMark, "true"): false, otherClass(betaDefaultMark, "true"): false,
	} {
		api := newAPI(t, other)
		if api.settle(t, specFor(Preferred)); api.oursIsDefault() != want {
			t.Errorf("beside %s, the default is ours: %v", other, !want)
		}
	}
}

func TestDriftIsRepairedAndChoicesAreKept(t *testing.T) {
	set := func(value any, path ...string) func(*fakeAPI) {
		return func(api *fakeAPI) {
			check(t, unstructured.SetNestedField(api.stored[ourDeployment].Object, value, path...))
		}
	}
	remove := func(keys ...string) func(*fakeAPI) {
		return func(api *fakeAPI) {
			maps.DeleteFunc(api.stored, func(key string, _ *kube.Object) bool { return slices.Contains(keys, key) })
		}
	}
	for name, test := range map[string]struct {
		wish   Wish
		change func(*fakeAPI)
		want   string
	}{
		"a lost Deployment":           {Preferred, remove(ourDeployment), ourDeployment},
		"a changed field":             {Preferred, set("other", "spec", "template", "spec", "serviceAccountName"), ourDeployment},
		"an emptied list":             {Preferred, set([]any{}, "spec", "template", "spec", "tolerations"), ourDeployment},
		"a field that is not ours":    {Preferred, set(int64(0), "spec", "replicas"), ""},
		"a deleted class":             {Preferred, remove(ourClass, ourDeployment), ""},
		"a deleted class, asked for":  {Required, remove(ourClass), ourClass},
		"a default mark taken off":    {Required, func(api *fakeAPI) { api.stored[ourClass].SetAnnotations(nil) }, ""},
		"a later default of the user": {Required, func(api *fakeAPI) { api.add(t, otherClass(defaultMark, "true")) }, ""},
	} {
		api := newAPI(t)
		api.settle(t, specFor(Preferred))
		test.change(api)
		if got := api.settle(t, specFor(test.wish)); got != test.want {
			t.Errorf("%s: changed %q, want %q", name, got, test.want)
		}
	}
}

func TestAnotherBaseBringsItsImages(t *testing.T) {
	api, spec := newAPI(t), specFor(Preferred)
	api.settle(t, spec)
	spec.ProvisionerImage, spec.HelperImage = "example/provisioner:2", "example/busybox:2"
	if got := api.settle(t, spec); got != "ConfigMap/slipway-storage "+ourDeployment {
		t.Errorf("changed %q", got)
	}
}

func TestRemovalWaitsForTheVolumesAndTakesOnlyWhatIsOurs(t *testing.T) {
	volume := func(name, provisioner string) string {
		return "{apiVersion: v1, kind: PersistentVolume, spec: {claimRef: {namespace: shop, name: db}}, metadata: {name: " + name +
			", annotations: {pv.kubernetes.io/provisioned-by: " + provisioner + "}}}"
	}
	api := newAPI(t, otherClass(defaultMark, "true"), volume("ours", "slipway.io/local-path"), volume("theirs", "rancher.io/local-path"))
	api.settle(t, specFor(Required))
	if plan := api.plan(t, specFor(Unwanted)); !plan.Empty() || !strings.Contains(plan.Warning, "shop/db") {
		t.Errorf("with a volume: %+v", plan)
	}
	delete(api.stored, "PersistentVolume/ours")
	api.stored["Role/slipway-storage"].SetLabels(nil)
	if api.settle(t, specFor(Unwanted)); api.names() != "PersistentVolume/theirs Role/slipway-storage StorageClass/fast" {
		t.Errorf("left: %s", api.names())
	}
}

func TestARunThatIsCutOffAnywhereIsMadeGood(t *testing.T) {
	whole := newAPI(t)
	whole.settle(t, specFor(Preferred))
	for cut := 1; cut < len(whole.stored); cut++ {
		api := newAPI(t)
		for _, wish := range []Wish{Preferred, Unwanted} {
			api.cutAfter = cut
			if err := api.plan(t, specFor(wish)).Apply(t.Context(), api); !errors.Is(err, errCutOff) {
				t.Fatalf("got %v", err)
			}
			if api.settle(t, specFor(Preferred)); api.names() != whole.names() || !api.oursIsDefault() {
				t.Errorf("wish %d, cut after %d: %s", wish, cut, api.names())
			}
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	api := newAPI(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: slipway-storage-installed}, data: {format: "2"}}`)
	if _, err := NewPlan(t.Context(), api, specFor(Required)); err == nil || !strings.Contains(err.Error(), "upgrade Slipway") {
		t.Errorf("got %v", err)
	}
}

package storage

import (
	"strings"
	"testing"
)

// settleDefault returns the plan's warning, and wants a second run to change nothing.
func (f *fakeAPI) settleDefault(t *testing.T, vacate bool) string {
	t.Helper()
	plan, err := PlanDefault(t.Context(), f, vacate)
	check(t, err)
	check(t, plan.Apply(t.Context(), f))
	if again, err := PlanDefault(t.Context(), f, vacate); err != nil || !again.Empty() {
		t.Errorf("a second run has work: %+v, %v", again, err)
	}
	return plan.Warning
}

func TestWhichClassIsTheDefault(t *testing.T) {
	for events, want := range map[string]bool{
		"install":                            true,
		"theirs install":                     false,
		"theirs install gone":                true,
		"install theirs":                     false,
		"install theirs gone":                true,
		"install vacate":                     false,
		"install vacate apply":               true,
		"install vacate volume":              false,
		"install vacate volume bound":        true,
		"install vacate theirs":              false,
		"install unmark":                     false,
		"install unmark theirs gone":         false,
		"install unmark vacate apply":        false,
		"install theirs mark":                true,
		"install as-released theirs":         false,
		"install made-by-user theirs":        true,
		"install made-by-user unmark vacate": false,
	} {
		api := newAPI(t)
		setMark := func(value string) {
			marks := api.stored[ourClass].GetAnnotations()
			marks[defaultMark] = value
			api.stored[ourClass].SetAnnotations(marks)
		}
		for event := range strings.FieldsSeq(events) {
			switch event {
			case "install":
				api.settle(t, specFor(Preferred))
			case "theirs":
				api.add(t, otherClass(defaultMark, "true"))
			case "volume":
				api.add(t, "{apiVersion: v1, kind: PersistentVolume, metadata: {name: nfs}, status: {phase: Available}}")
			case "bound":
				api.add(t, "{apiVersion: v1, kind: PersistentVolume, metadata: {name: nfs}, status: {phase: Bound}}")
			case "gone":
				delete(api.stored, "StorageClass/fast")
			case "mark":
				setMark("true")
			case "unmark":
				setMark("false")
			case "as-released":
				api.stored[ourClass].SetAnnotations(map[string]string{defaultMark: "true"})
			case "made-by-user":
				api.stored[ourClass].SetLabels(nil)
			}
			api.settleDefault(t, event == "vacate")
		}
		if api.oursIsDefault() != want {
			t.Errorf("after %s, the default is ours: %t", events, !want)
		}
	}
}

func TestClaimsThatMissedTheNewDefaultAreNamed(t *testing.T) {
	api := newAPI(t)
	api.settle(t, specFor(Preferred))
	api.add(t, otherClass(betaDefaultMark, "true"),
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db, namespace: shop}, spec: {storageClassName: slipway-local}}")
	if warning := api.settleDefault(t, false); !strings.Contains(warning, "shop/db") {
		t.Errorf("got %q", warning)
	}
}

func TestTheUsersOwnStorageComesFirst(t *testing.T) {
	volume := func(class, phase string) string {
		return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: nfs}, spec: {storageClassName: '" + class + "'}, status: {phase: " + phase + "}}"
	}
	for name, test := range map[string]struct {
		wish            Wish
		stored, warning string
	}{
		"a volume that awaits a claim": {Preferred, volume("", "Available"), "PersistentVolume nfs"},
		"the same, asked for":          {Required, volume("", "Available"), ""},
		"a bound volume":               {Preferred, volume("", "Bound"), ""},
		"a volume with a class":        {Preferred, volume("manual", "Available"), ""},
		"a class of our name": {
			Required, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slipway-local}, provisioner: rancher.io/local-path}", "rancher.io/local-path",
		},
	} {
		plan := newAPI(t, test.stored).plan(t, specFor(test.wish))
		if plan.Empty() != (test.warning != "") || !strings.Contains(plan.Warning, test.warning) {
			t.Errorf("%s: %+v", name, plan)
		}
	}
}

func TestWhatTakesClaims(t *testing.T) {
	for document, want := range map[string]bool{
		otherClass(defaultMark, "true"):                                      true,
		otherClass(defaultMark, "false"):                                     false,
		"{kind: PersistentVolume, spec: {}}":                                 true,
		"{kind: PersistentVolume, spec: {storageClassName: manual}}":         false,
		"{kind: PersistentVolumeClaim, spec: {accessModes: [ReadOnlyMany]}}": false,
	} {
		for _, object := range newAPI(t, document).stored {
			if TakesClaims(object) != want {
				t.Errorf("%s: got %t", document, !want)
			}
		}
	}
}

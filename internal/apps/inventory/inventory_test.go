package inventory

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// request is a line of the audit log, for "verb uri code" and the name of what a POST makes.
func request(agent, text string) string {
	words := append(strings.Fields(text), "")
	where, _, _ := strings.Cut(words[1], "?")
	parts := strings.Split(strings.TrimPrefix(where, "/api/v1/"), "/")
	namespace := ""
	if parts[0] == "namespaces" && len(parts) > 1 {
		if namespace = parts[1]; len(parts) > 2 {
			parts = parts[2:]
		}
	}
	parts = append(parts, words[3], "")
	return fmt.Sprintf(`{"verb":%q,"requestURI":%q,"userAgent":%q,"responseStatus":{"code":%s},"objectRef":{"apiVersion":"v1","resource":%q,"namespace":%q,"name":%q,"subresource":%q}}`,
		words[0], words[1], agent, words[2], parts[0], namespace, parts[1], strings.Join(parts[2:], ""))
}

// cluster has the ConfigMaps of the namespace n, as "name: metadata".
func cluster(t *testing.T, objects ...string) map[kube.Key]*kube.Object {
	live := map[kube.Key]*kube.Object{}
	for _, text := range objects {
		name, metadata, _ := strings.Cut(text, ":")
		object := &kube.Object{}
		if err := yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: 'n', uid: uid-%[1]s, %s}}", name, metadata), object); err != nil {
			t.Fatal(err)
		}
		live[kube.Key{Resource: "configmaps", Namespace: "n", Name: name}] = object
	}
	return live
}

const configMaps = "/api/v1/namespaces/n/configmaps"

func (inv Inventory) after(inputs string, outcome Outcome, agent string, requests ...string) Inventory {
	inv.Run = &Run{Inputs: inputs}
	for _, each := range requests {
		outcome.Note(request(agent, each))
	}
	return inv.Learn(outcome)
}

func summary(inv Inventory) string {
	var words []string
	for _, object := range inv.Objects {
		word := object.Name
		if !object.Owned {
			word += "(used)"
		}
		if object.Leftover {
			word += "(left)"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestWhatAnApplicationOwns(t *testing.T) {
	live := cluster(t, "a:", "b:", "changed:", "read:", "tried:", "old: managedFields: [{manager: kubectl-client-side-apply}]")
	whole := Outcome{Activity: Activity{Whole: true}, Complete: true, Live: live}
	first := Inventory{}.after("1", whole, "kubectl", "create "+configMaps+" 201 a", "patch "+configMaps+"/b 201", "patch "+configMaps+"/changed 200",
		"get "+configMaps+"/read 200", "create "+configMaps+"?dryRun=All 201 tried", "create "+configMaps+" 409 old", "create "+configMaps+" 201 gone")
	failed, declared := whole, whole
	failed.Complete, declared.Declared = false, Declared{{"ConfigMap", "", "b"}: true, {"ConfigMap", "n", "old"}: true}
	replaced := whole
	replaced.Live = cluster(t, "a:", "b:")
	replaced.Live[first.Objects[0].Key].SetUID("another")
	claimed := declared
	claimed.Others = []Inventory{{Objects: []Object{{UID: "uid-old", Owned: true}}}}
	getA, getOld := "get "+configMaps+"/a 200", "get "+configMaps+"/old 200"
	for name, test := range map[string]struct {
		got  Inventory
		want string
	}{
		"what it makes, and not what it reads":       {first, "a b changed(used)"},
		"a version that lacks one":                   {first.after("2", whole, "kubectl", getA), "a b(left)"},
		"and the one before, again":                  {first.after("2", whole, "kubectl", getA).after("1", whole, "kubectl", "get "+configMaps+"/b 200"), "a(left) b"},
		"a run that passes over what is there":       {first.after("1", whole, "kubectl", getA), "a b"},
		"a run that fails":                           {first.after("2", failed, "kubectl", getA), "a b changed(used)"},
		"one that its manifests still have":          {first.after("2", declared, "kubectl", getA), "a b"},
		"one that someone has made again":            {first.after("1", replaced, "kubectl", getA), "b"},
		"one that was there before it":               {Inventory{}.after("1", declared, "kubectl", getOld), "old(used)"},
		"one from before there was an inventory":     {Inventory{Partial: true}.after("1", declared, "kubectl", getOld, getA), "old"},
		"but not if another application has made it": {Inventory{Partial: true}.after("1", claimed, "kubectl", getOld), "old(used)"},
	} {
		if got := summary(test.got); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhatHelmOwns(t *testing.T) {
	const secrets = "/api/v1/namespaces/n/secrets"
	whole := Outcome{Activity: Activity{Whole: true}, Complete: true,
		Live: cluster(t, "crd:", "part: annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: 'n'}")}
	upgrade := []string{"create " + secrets + " 201 sh.helm.release.v1.shop.v2", "get " + configMaps + "/part 200"}
	first := Inventory{}.after("1", whole, "Helm/4", append(upgrade, "create "+configMaps+" 201 crd")...)
	for name, test := range map[string]struct {
		got  Inventory
		want string
	}{
		"a release that it writes":     {first, "crd part"},
		"one that it only looks at":    {Inventory{}.after("1", whole, "Helm/4", "get "+secrets+"/sh.helm.release.v1.shop.v2 200", upgrade[1]), ""},
		"an upgrade, without its CRD":  {first.after("2", whole, "Helm/4", upgrade...), "crd part"},
		"a script that finds it there": {first.after("2", whole, "Helm/4", "list "+secrets+"?labelSelector=name%3Dshop%2Cowner%3Dhelm 200"), "crd part"},
		"a version without the chart":  {first.after("2", whole, "kubectl"), "crd(left) part(left)"},
	} {
		if got := summary(test.got); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyTheRunsOwnOperationIsRecovered(t *testing.T) {
	started := time.Now()
	inv, ours := Inventory{Run: &Run{Started: started}}, map[string]bool{"n/shop": true}
	for name, test := range map[string]struct {
		activity Activity
		age      time.Duration
		want     bool
	}{
		"in the log":          {Activity{Releases: ours, Whole: true}, 0, true},
		"someone else's":      {Activity{Whole: true}, 0, false},
		"after a reboot":      {Activity{}, 0, true},
		"days after it":       {Activity{}, -48 * time.Hour, false},
		"from before the run": {Activity{}, time.Hour, false},
	} {
		record := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Labels: map[string]string{"name": "shop"}, CreationTimestamp: metav1.NewTime(started.Add(-test.age))}}
		if got := inv.LeftPending(test.activity, record); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestTheWayBackIsTheLastOtherVersionThatWasReady(t *testing.T) {
	// A capital is a version that becomes ready. What is wanted is the way back, and the spent images.
	for runs, want := range map[string]string{
		"A": "[]", "AB": "a[]", "ABC": "b[a]", "Abc": "a[b]", "AbA": "[b]", "ABA": "b[]", "ABb": "a[]", "ab": "[a]", "ABbc": "b[a]",
	} {
		var inv Inventory
		for _, letter := range strings.Split(runs, "") {
			name := strings.ToLower(letter)
			inv = inv.Begin(Version{Digest: name, Carries: []string{name, "shared"}}, Run{})
			inv.Current.Ready = inv.Current.Ready || letter != name
		}
		if got := cmp.Or(inv.Rollback, &Version{}).Digest + fmt.Sprint(inv.Spent); got != want {
			t.Errorf("%s: got %s, want %s", runs, got, want)
		}
	}
}

func TestARepairThatFailsForgetsNothing(t *testing.T) {
	inv := Inventory{}.after("1", Outcome{Activity: Activity{Whole: true}, Complete: true, Live: cluster(t, "a:")}, "kubectl", "create "+configMaps+" 201 a")
	inv = inv.Begin(Version{}, Run{Inputs: "1", Repairs: true}).Learn(Outcome{Activity: Activity{Whole: true}})
	if summary(inv) != "a" || !inv.Complete {
		t.Errorf("got %+v", inv)
	}
}

package removal

import (
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

// shop is an application in a namespace of its own, with a database, a CRD and a release.
type shop struct {
	Goal
	Survey
	staying       []inventory.Inventory
	deleteVolumes bool
}

// add puts an object into the cluster. Its UID is its name.
func (s *shop) add(resource, name string, owned bool, owners ...string) *kube.Object {
	ref := kube.Ref{Key: kube.Key{Namespace: "shop", Name: name}}
	if ref.Resource, ref.Group, _ = strings.Cut(resource, "."); ref.Is("namespaces", definitions) {
		ref.Namespace = ""
	}
	listed := kube.Listed{Ref: ref, Meta: metav1.ObjectMeta{UID: types.UID(name)}}
	for _, owner := range owners {
		listed.Meta.OwnerReferences = append(listed.Meta.OwnerReferences, metav1.OwnerReference{UID: types.UID(owner)})
	}
	live := &kube.Object{}
	live.SetUID(listed.Meta.UID)
	if s.Around = append(s.Around, listed); owned {
		s.Objects, s.Live[ref.Key] = append(s.Objects, inventory.Object{Ref: ref, UID: listed.Meta.UID, Owned: true}), live
	}
	return live
}

func newShop() *shop {
	s := &shop{Goal: Goal{Whole: true}, Survey: Survey{Live: map[kube.Key]*kube.Object{}}}
	s.add("namespaces", "shop", true)
	s.add(definitions, "carts.shop.example", true)
	s.add("carts.shop.example", "cart", true)
	s.add("statefulsets.apps", "db", true).Object["spec"] = map[string]any{"volumeClaimTemplates": []any{map[string]any{"metadata": map[string]any{"name": "data"}}}}
	s.add("pods", "db-0", false, "db")
	s.add("serviceaccounts", "default", false)
	s.add("secrets", "release", false)
	s.Around[len(s.Around)-1].Meta.Labels, s.Releases = map[string]string{"owner": "helm", "name": "r"}, []inventory.Release{{Name: "shop/r"}}
	return s
}

func mounting(name, claim string) corev1.Pod {
	return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}, Spec: corev1.PodSpec{
		Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}},
	}}
}

func TestWhatGoes(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*shop)
		want   string
	}{
		"all":         {func(*shop) {}, "shop carts.shop.example cart db release"},
		"but a claim": {func(s *shop) { s.add(claims, "data-db-0", false, "db") }, "carts.shop.example cart db release"},
		"which goes when asked": {func(s *shop) {
			s.add(claims, "data-db-0", false)
			s.deleteVolumes, s.Pods = true, []corev1.Pod{mounting("db-0", "data-db-0")}
		}, "shop carts.shop.example cart db release data-db-0"},
		"unless a stranger has it": {func(s *shop) {
			s.add(claims, "own", true)
			s.deleteVolumes, s.Pods = true, []corev1.Pod{mounting("other", "own")}
		}, "carts.shop.example cart db release"},
		"a stranger's claim never": {func(s *shop) { s.add(claims, "data-db-copy", false); s.deleteVolumes = true }, "carts.shop.example cart db release"},
		"nor what owns data":       {func(s *shop) { s.add("statefulsets.apps", "made", false, "cart"); s.add(claims, "rows", false, "made") }, "db release"},
		"a stranger's resource":    {func(s *shop) { s.add("carts.shop.example", "mine", false); s.deleteVolumes = true }, "cart db release"},
		"one that was made again":  {func(s *shop) { s.Live[s.Objects[2].Key].SetUID("new"); s.Around[2].Meta.UID = "new" }, "db release"},
		"another application's":    {func(s *shop) { s.staying = []inventory.Inventory{{Objects: s.Objects[:2]}} }, "cart db release"},
		"one that it only changed": {func(s *shop) { s.Objects[0].Owned = false }, "carts.shop.example cart db release"},
		"a chart's wish": {func(s *shop) {
			s.Live[s.Objects[1].Key].SetAnnotations(map[string]string{"helm.sh/resource-policy": "keep"})
		}, "shop cart db release"},
		"an API that is down": {func(s *shop) { s.Unlisted = errors.New("down") }, "carts.shop.example cart db release"},
		"a Secret that is in use": {func(s *shop) {
			s.add("secrets", "password", true)
			s.Whole, s.Objects[4].Leftover, s.Pods = false, true, []corev1.Pod{mounting("db-0", "")}
			s.Pods[0].Spec.Volumes[0].Secret = &corev1.SecretVolumeSource{SecretName: "password"}
		}, ""},
		"a volume that is bound": {func(s *shop) {
			s.add("persistentvolumes", "disk", true).Object["spec"] = map[string]any{"claimRef": map[string]any{"uid": "theirs"}}
			s.add(claims, "theirs", false)
			s.deleteVolumes = true
		}, "carts.shop.example cart db release"},
		"an operator's claim, when asked": {func(s *shop) {
			made := s.add(sets, "made", false, "cart")
			made.Object["spec"], s.Live[s.Around[len(s.Around)-1].Key], s.deleteVolumes = s.Live[s.Objects[3].Key].Object["spec"], made, true
			s.add(claims, "data-made-0", false)
		}, "shop carts.shop.example cart db release data-made-0"},
		"only leftovers": {func(s *shop) { s.Whole, s.Objects[0].Leftover, s.Objects[2].Leftover = false, true, true }, "cart"},
	} {
		s := newShop()
		test.change(s)
		var going []string
		for _, verdict := range Going(Decide(s.Goal, s.Survey, s.staying, s.deleteVolumes)) {
			going = append(going, verdict.Name)
		}
		if got := strings.Join(going, " "); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestAClaimThatStayedCanGoLater(t *testing.T) {
	s := newShop()
	claim := s.add(claims, "data-db-0", false)
	verdicts := Decide(s.Goal, s.Survey, nil, false)
	left := slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Stays == "" })
	later := Goal{Inventory: s.Remembering(verdicts).After(left), Whole: true}
	listed := s.Around[len(s.Around)-1]
	survey := Survey{Live: map[kube.Key]*kube.Object{s.Objects[0].Key: s.Live[s.Objects[0].Key], listed.Key: claim}, Around: []kube.Listed{listed}}
	if kept, asked := Going(Decide(later, survey, nil, false)), Going(Decide(later, survey, nil, true)); !later.Removed || len(kept) != 0 || len(asked) != 2 {
		t.Errorf("got %v unasked, and %v", kept, asked)
	}
}

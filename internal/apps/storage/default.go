package storage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	defaultMark     = "storageclass.kubernetes.io/is-default-class"
	betaDefaultMark = "storageclass.beta.kubernetes.io/is-default-class"
	// yieldedMark says that Slipway, and not the user, has left the default mark off. Only then does Slipway put it back.
	yieldedMark = "slipway.io/yielded-default"
)

// TakesClaims reports whether an object is meant for claims that name no class: a default class, or a volume of no class.
func TakesClaims(object *kube.Object) bool {
	return isDefault(*object) || isClassless(*object)
}

func isDefault(class kube.Object) bool {
	marks := class.GetAnnotations()
	return class.GetKind() == "StorageClass" && (marks[defaultMark] == "true" || marks[betaDefaultMark] == "true")
}

func isClassless(volume kube.Object) bool {
	return volume.GetKind() == volumeKind.Kind && kube.Text(&volume, "spec", "storageClassName") == ""
}

func awaitsClaim(volume kube.Object) bool {
	return isClassless(volume) && !slices.Contains([]string{"Bound", "Released", "Failed"}, kube.Text(&volume, "status", "phase"))
}

// otherDefault names a default class other than ours, if there is one.
func otherDefault(ctx context.Context, api API) (string, error) {
	classes, err := api.List(ctx, classKind)
	if i := slices.IndexFunc(classes, func(c kube.Object) bool { return c.GetName() != ClassName && isDefault(c) }); i >= 0 {
		return classes[i].GetName(), nil
	}
	return "", err
}

// marked returns a copy of the class that has taken, or yielded, the default's place.
func marked(class *kube.Object, asDefault bool) *kube.Object {
	class = class.DeepCopy()
	unstructured.RemoveNestedField(class.Object, "metadata", "managedFields")
	marks := map[string]string{}
	maps.Copy(marks, class.GetAnnotations())
	marks[defaultMark], marks[yieldedMark] = strconv.FormatBool(asDefault), strconv.FormatBool(!asDefault)
	class.SetAnnotations(marks)
	return class
}

// PlanDefault makes the class yield to any other default, and return when there is none. Left to itself, Kubernetes
// would choose the newer of two. With vacate, the class yields to one that is yet to come: until then a new claim
// has no class, and Kubernetes gives it the next default. A mark that the user has moved by hand stays.
func PlanDefault(ctx context.Context, api API, vacate bool) (*Plan, error) {
	like := &kube.Object{}
	like.SetGroupVersionKind(classKind)
	like.SetName(ClassName)
	class, err := api.Get(ctx, like)
	if err != nil || class == nil || !kube.IsOurs(class) {
		return &Plan{}, err
	}
	other, err := otherDefault(ctx, api)
	if err != nil {
		return nil, err
	}
	yielded, taken := class.GetAnnotations()[yieldedMark] == "true", vacate || other != ""
	if isDefault(*class) == yielded || yielded == taken {
		return &Plan{}, nil
	}
	plan := &Plan{write: []*kube.Object{marked(class, !taken)}}
	switch {
	case !taken:
		// A later application may have the claim for it, which would get an empty folder in its place.
		volumes, err := api.List(ctx, volumeKind)
		if i := slices.IndexFunc(volumes, awaitsClaim); i >= 0 {
			return &Plan{Warning: fmt.Sprintf("%s is not the default StorageClass while the PersistentVolume %s, which has no class, awaits its claim",
				ClassName, volumes[i].GetName())}, nil
		}
		plan.What = "make " + ClassName + " the default StorageClass"
		return plan, err
	case other == "":
		plan.What = "leave new claims to the application's own storage"
		return plan, nil
	}
	plan.What = "let " + other + " replace " + ClassName + " as the default StorageClass"
	claims, err := api.List(ctx, claimKind)
	if i := slices.IndexFunc(claims, func(c kube.Object) bool { return kube.Text(&c, "spec", "storageClassName") == ClassName }); i >= 0 {
		plan.Warning = fmt.Sprintf("%s is the default StorageClass now, but earlier claims, such as %s/%s, keep %s and their data on one node",
			other, claims[i].GetNamespace(), claims[i].GetName(), ClassName)
	}
	return plan, err
}

// Package storage gives a cluster a default StorageClass, whose volumes are folders on the nodes.
// Upstream's local-path provisioner makes them.
package storage

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	// format is the newest version of the objects that this Slipway knows.
	format = "1"

	defaultMark     = "storageclass.kubernetes.io/is-default-class"
	betaDefaultMark = "storageclass.beta.kubernetes.io/is-default-class"
)

// Wish is what a Clusterfile says about the class.
type Wish int

const (
	// Optional keeps the class in repair if it is there.
	Optional Wish = iota
	// Preferred also makes it, unless the user has deleted it.
	Preferred
	// Required makes it even then.
	Required
	// Unwanted removes it, once it has no volumes.
	Unwanted
)

// Spec describes a cluster's storage.
type Spec struct {
	Wish Wish
	// Dir holds the volumes, on each node.
	Dir string
	// ProvisionerImage is on the masters, and HelperImage on all nodes.
	ProvisionerImage, HelperImage string
	// MasterTaints are the keys of the taints that the user has given masters.
	MasterTaints []string
}

// API is the part of a [kube.API] that this package uses.
type API interface {
	Get(ctx context.Context, like *kube.Object) (*kube.Object, error)
	List(ctx context.Context, kind schema.GroupVersionKind) ([]kube.Object, error)
	Apply(ctx context.Context, object *kube.Object) error
	Delete(ctx context.Context, object *kube.Object) error
}

// Plan is the difference between a cluster and a Spec.
type Plan struct {
	// Warning, if set, says why the Spec cannot be met yet.
	Warning string

	write, remove []*kube.Object
}

// NewPlan only reads.
func NewPlan(ctx context.Context, api API, spec Spec) (*Plan, error) {
	all, err := spec.objects()
	if err != nil {
		return nil, err
	}
	mark, err := api.Get(ctx, all.mark)
	if err != nil {
		return nil, err
	}
	if mark != nil && field(mark, "data", "format") != format {
		return nil, fmt.Errorf("the ConfigMap kube-system/%s has format %q, and this Slipway reads %s: upgrade Slipway",
			mark.GetName(), field(mark, "data", "format"), format)
	}
	if spec.Wish == Unwanted {
		return planRemoval(ctx, api, all)
	}
	class, err := api.Get(ctx, all.class)
	if err != nil {
		return nil, err
	}
	if class == nil && (spec.Wish == Optional || spec.Wish == Preferred && mark != nil) {
		return &Plan{}, nil
	}

	plan := &Plan{}
	for _, wanted := range all.provisioner {
		stored, err := api.Get(ctx, wanted)
		if err != nil {
			return nil, err
		}
		if stored == nil || !holds(stored.Object, wanted.Object) {
			plan.write = append(plan.write, wanted)
		}
	}
	// A class that exists is never written to, so its default mark is the user's to move.
	if class == nil {
		if err := markAsDefault(ctx, api, all.class); err != nil {
			return nil, err
		}
		plan.write = append(plan.write, all.class)
	}
	if mark == nil {
		plan.write = append(plan.write, all.mark)
	}
	return plan, nil
}

// markAsDefault marks a class that is yet to be made, unless another is the default.
func markAsDefault(ctx context.Context, api API, class *kube.Object) error {
	others, err := api.List(ctx, class.GroupVersionKind())
	if err != nil || slices.ContainsFunc(others, func(other kube.Object) bool {
		return other.GetAnnotations()[defaultMark] == "true" || other.GetAnnotations()[betaDefaultMark] == "true"
	}) {
		return err
	}
	return unstructured.SetNestedField(class.Object, "true", "metadata", "annotations", defaultMark)
}

func planRemoval(ctx context.Context, api API, all objects) (*Plan, error) {
	plan := &Plan{}
	// The mark goes first, so that a run that is cut off does not pass for the user's deletion.
	for _, like := range slices.Backward(append(all.provisioner, all.class, all.mark)) {
		stored, err := api.Get(ctx, like)
		if err != nil {
			return nil, err
		}
		if stored != nil && stored.GetLabels()[kube.OwnerLabel] == kube.OwnerName && stored.GetDeletionTimestamp() == nil {
			plan.remove = append(plan.remove, stored)
		}
	}
	if len(plan.remove) == 0 {
		return plan, nil
	}
	volumes, err := api.List(ctx, schema.GroupVersionKind{Version: "v1", Kind: "PersistentVolume"})
	if err != nil {
		return nil, err
	}
	for _, volume := range volumes {
		if volume.GetAnnotations()["pv.kubernetes.io/provisioned-by"] == field(all.class, "provisioner") {
			return &Plan{Warning: fmt.Sprintf("storage is none, but the StorageClass %s stays while it has volumes, such as that of the claim %s/%s: delete them and apply again",
				all.class.GetName(), field(&volume, "spec", "claimRef", "namespace"), field(&volume, "spec", "claimRef", "name"))}, nil
		}
	}
	return plan, nil
}

// field is empty if the object has no such text.
func field(object *kube.Object, path ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, path...)
	return text
}

// Empty reports whether the cluster is as it should be.
func (p *Plan) Empty() bool { return len(p.write)+len(p.remove) == 0 }

// Apply carries the plan out.
func (p *Plan) Apply(ctx context.Context, api API) error {
	for _, object := range p.remove {
		if err := api.Delete(ctx, object); err != nil {
			return err
		}
	}
	for _, object := range p.write {
		if err := api.Apply(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

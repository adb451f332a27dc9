// Package storage gives a cluster a default StorageClass, whose volumes are folders on the nodes.
// Upstream's local-path provisioner makes them.
package storage

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	// format is the newest version of the objects that this Slipway knows.
	format = "1"

	// ClassName is that of Slipway's StorageClass.
	ClassName = "slipway-local"
)

var (
	classKind  = schema.GroupVersionKind{Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass"}
	volumeKind = schema.GroupVersionKind{Version: "v1", Kind: "PersistentVolume"}
	claimKind  = schema.GroupVersionKind{Version: "v1", Kind: "PersistentVolumeClaim"}
)

// Wish is what a Clusterfile says about the class.
type Wish int

const (
	// Preferred makes the class, unless the user has deleted it.
	Preferred Wish = iota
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
	// What is set by PlanDefault, for the user to read.
	What string
	// Warning, if set, says why the Spec cannot be met yet, or what the plan leaves as it is.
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
	if mark != nil && kube.Text(mark, "data", "format") != format {
		return nil, fmt.Errorf("the ConfigMap kube-system/%s has format %q, and this Slipway reads %s: upgrade Slipway",
			mark.GetName(), kube.Text(mark, "data", "format"), format)
	}
	if spec.Wish == Unwanted {
		return planRemoval(ctx, api, all)
	}
	class, err := api.Get(ctx, all.class)
	if err != nil {
		return nil, err
	}
	switch {
	case class == nil && spec.Wish == Preferred && mark != nil:
		return &Plan{}, nil
	case class != nil && kube.Text(class, "provisioner") != kube.Text(all.class, "provisioner"):
		return &Plan{Warning: fmt.Sprintf("Slipway sets up no local storage, since the StorageClass %s belongs to the provisioner %s: "+
			"give that class another name, or set storage: none", ClassName, kube.Text(class, "provisioner"))}, nil
	}

	plan := &Plan{}
	for _, wanted := range all.provisioner {
		stored, err := api.Get(ctx, wanted)
		if err != nil {
			return nil, err
		}
		if !kube.Holds(stored, wanted) {
			plan.write = append(plan.write, wanted)
		}
	}
	if class == nil {
		other, err := otherDefault(ctx, api)
		if err != nil {
			return nil, err
		}
		if other == "" && spec.Wish == Preferred {
			if warning, err := checkClassless(ctx, api); err != nil || warning != "" {
				return &Plan{Warning: warning}, err
			}
		}
		plan.write = append(plan.write, marked(all.class, other == ""))
	}
	if mark == nil {
		plan.write = append(plan.write, all.mark)
	}
	return plan, nil
}

// checkClassless warns of a volume that waits for a claim without a class. A default class would give that claim an empty folder instead.
func checkClassless(ctx context.Context, api API) (warning string, _ error) {
	volumes, err := api.List(ctx, volumeKind)
	for _, volume := range volumes {
		if awaitsClaim(volume) {
			return fmt.Sprintf("Slipway sets up no default StorageClass, which would keep claims from the PersistentVolume %s: "+
				`give its claim storageClassName: "" and set storage: local, or set storage: none`, volume.GetName()), nil
		}
	}
	return "", err
}

func planRemoval(ctx context.Context, api API, all objects) (*Plan, error) {
	plan := &Plan{}
	// The mark goes first, so that a run that is cut off does not pass for the user's deletion.
	for _, like := range slices.Backward(append(all.provisioner, all.class, all.mark)) {
		stored, err := api.Get(ctx, like)
		if err != nil {
			return nil, err
		}
		if stored != nil && kube.IsOurs(stored) && stored.GetDeletionTimestamp() == nil {
			plan.remove = append(plan.remove, stored)
		}
	}
	if len(plan.remove) == 0 {
		return plan, nil
	}
	volumes, err := api.List(ctx, volumeKind)
	if err != nil {
		return nil, err
	}
	for _, volume := range volumes {
		if volume.GetAnnotations()["pv.kubernetes.io/provisioned-by"] == kube.Text(all.class, "provisioner") {
			return &Plan{Warning: fmt.Sprintf("storage is none, but the StorageClass %s stays while it has volumes, such as that of the claim %s/%s: delete them and apply again",
				all.class.GetName(), kube.Text(&volume, "spec", "claimRef", "namespace"), kube.Text(&volume, "spec", "claimRef", "name"))}, nil
		}
	}
	return plan, nil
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

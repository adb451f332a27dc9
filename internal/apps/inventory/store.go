package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	label = "slipway.io/application"
	key   = "inventory.json"
)

// All reads the cluster's inventories, in the order of their names.
func All(ctx context.Context, api *kube.API) ([]Inventory, error) {
	stored, err := api.SystemConfigMaps(ctx, label)
	if err != nil {
		return nil, fmt.Errorf("list the applications: %w", err)
	}
	all := make([]Inventory, len(stored))
	for i, each := range stored {
		err := json.Unmarshal([]byte(each.Data[key]), &all[i])
		if all[i].Format > format {
			return nil, fmt.Errorf("the ConfigMap kube-system/%s has format %d, which needs a newer Slipway", each.Name, all[i].Format)
		} else if err != nil || all[i].Format != format {
			return nil, fmt.Errorf("the ConfigMap kube-system/%s is damaged: delete it, and pass --rerun for its application", each.Name)
		}
	}
	slices.SortFunc(all, func(a, b Inventory) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// Named returns the inventory of that name, or nil.
func Named(all []Inventory, name string) *Inventory {
	if i := slices.IndexFunc(all, func(inv Inventory) bool { return inv.Name == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// Save writes the inventory to the cluster.
func (inv Inventory) Save(ctx context.Context, api *kube.API) error {
	inv.Format = format
	encoded, _ := json.Marshal(inv) // plain data always encodes
	object := inv.configMap()
	object.Object["data"] = map[string]any{key: string(encoded)}
	return api.Apply(ctx, object)
}

// Forget deletes it.
func (inv Inventory) Forget(ctx context.Context, api *kube.API) error {
	return api.Delete(ctx, inv.configMap())
}

// configMap is named by a digest, since an image's name may have what an object's may not.
func (inv Inventory) configMap() *kube.Object {
	sum := sha256.Sum256([]byte(inv.Name))
	object := &kube.Object{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	object.SetNamespace(metav1.NamespaceSystem)
	object.SetName(fmt.Sprintf("slipway-app-%x", sum[:8]))
	object.SetLabels(map[string]string{label: "", kube.OwnerLabel: kube.OwnerName})
	return object
}

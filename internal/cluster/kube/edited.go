package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// EditedConfigMap returns a ConfigMap of kubeadm's as a manifest, if someone else has written to its
// data since kubeadm did, and nil otherwise.
func (a *API) EditedConfigMap(ctx context.Context, name string) ([]byte, error) {
	stored, err := optional(a.core.ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}))
	if err != nil {
		return nil, fmt.Errorf("read the ConfigMap kube-system/%s: %w", name, err)
	} else if stored == nil || !slices.ContainsFunc(stored.ManagedFields, isForeignData) {
		return nil, nil
	}
	return yaml.Marshal(corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: name},
		Data:       stored.Data,
	})
}

// isForeignData relies on the API server, which notes who last changed each key.
func isForeignData(entry metav1.ManagedFieldsEntry) bool {
	var fields struct {
		Data map[string]any `json:"f:data"`
	}
	if entry.Manager == "kubeadm" || entry.Manager == "slipway" || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return false
	}
	delete(fields.Data, ".") // the mapping itself
	return len(fields.Data) > 0
}

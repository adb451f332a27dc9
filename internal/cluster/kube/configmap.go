package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// SystemText returns an entry of a ConfigMap in kube-system, or "".
func (a *API) SystemText(ctx context.Context, name, key string) (string, error) {
	found, err := optional(a.core.ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}))
	if found == nil {
		return "", err
	}
	return found.Data[key], nil
}

// EditSystemText replaces such an entry, and loses no change that another client makes meanwhile.
func (a *API) EditSystemText(ctx context.Context, name, key string, edit func(string) string) error {
	client := a.core.ConfigMaps(metav1.NamespaceSystem)
	return retry.OnError(retry.DefaultBackoff, raced, func() error {
		found, err := optional(client.Get(ctx, name, metav1.GetOptions{}))
		if found != nil {
			found.Data = map[string]string{key: edit(found.Data[key])}
			_, err = client.Update(ctx, found, metav1.UpdateOptions{})
		} else if err == nil {
			meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{OwnerLabel: OwnerName}}
			_, err = client.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{key: edit("")}}, metav1.CreateOptions{})
		}
		return err
	})
}

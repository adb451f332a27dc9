package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SystemSecret reads a key of a Secret in kube-system. found is false if there is no such Secret.
func (a *API) SystemSecret(ctx context.Context, name, key string) (value []byte, found bool, err error) {
	secret, err := optional(a.core.Secrets(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}))
	if err != nil || secret == nil {
		return nil, false, err
	}
	return secret.Data[key], true, nil
}

// SetSystemSecret creates or replaces a Secret in kube-system that has one key.
func (a *API) SetSystemSecret(ctx context.Context, name, key string, value []byte) error {
	secrets := a.core.Secrets(metav1.NamespaceSystem)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{key: value}}
	_, err := secrets.Update(ctx, secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	return err
}

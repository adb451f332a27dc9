package kube

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

// RewriteSecrets has the API server store each Secret that is not under its present key again, unchanged.
// refused is the first answer of an admission controller that did not let it.
func (a *API) RewriteSecrets(ctx context.Context) (refused string, _ error) {
	// All names first, since a page's token expires within minutes.
	var all []types.NamespacedName
	for options := (metav1.ListOptions{Limit: 100}); ; {
		page, err := a.core.Secrets(metav1.NamespaceAll).List(ctx, options)
		if err != nil {
			return "", fmt.Errorf("list the Secrets: %w", err)
		}
		for _, secret := range page.Items {
			all = append(all, types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name})
		}
		if options.Continue = page.Continue; page.Continue == "" {
			break
		}
	}
	for _, secret := range all {
		_, err := a.core.Secrets(secret.Namespace).Patch(ctx, secret.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
		var answer *apierrors.StatusError
		switch {
		case err == nil || apierrors.IsNotFound(err):
		case !errors.As(err, &answer):
			return "", fmt.Errorf("write the Secret %s: %w", secret, err)
		case refused == "":
			refused = fmt.Sprintf("%s: %v", secret, err)
		}
	}
	return refused, nil
}

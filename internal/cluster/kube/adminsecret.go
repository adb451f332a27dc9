package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	adminSecret = "admin-conf"
	adminKey    = "admin.conf"
)

var errForeignAdminSecret = errors.New("the Secret kube-system/" + adminSecret +
	" was not made by Slipway: delete it, or turn api.storeAdminConf off")

// AdminSecretIs reports whether SetAdminSecret would have nothing to do.
func (a *API) AdminSecretIs(ctx context.Context, adminConf []byte) (bool, error) {
	secret, err := a.ownAdminSecret(ctx, adminConf)
	if err != nil || secret == nil {
		return adminConf == nil, err
	}
	return adminConf != nil && bytes.Equal(secret.Data[adminKey], adminConf), nil
}

// SetAdminSecret keeps a copy of admin.conf in kube-system or, given nil, removes Slipway's copy.
func (a *API) SetAdminSecret(ctx context.Context, adminConf []byte) error {
	secrets := a.core.Secrets(metav1.NamespaceSystem)
	secret, err := a.ownAdminSecret(ctx, adminConf)
	switch {
	case err != nil || secret == nil && adminConf == nil:
		return err
	case adminConf == nil:
		err = secrets.Delete(ctx, adminSecret, *metav1.NewPreconditionDeleteOptions(string(secret.UID)))
	case secret == nil:
		_, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: adminSecret, Labels: map[string]string{OwnerLabel: OwnerName}},
			Data:       map[string][]byte{adminKey: adminConf},
		}, metav1.CreateOptions{})
	default:
		secret.Data = map[string][]byte{adminKey: adminConf}
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("change the Secret kube-system/%s: %w", adminSecret, err)
	}
	return nil
}

// ownAdminSecret returns nil if Slipway has none. Someone else's is an error only if it is in the way.
func (a *API) ownAdminSecret(ctx context.Context, wanted []byte) (*corev1.Secret, error) {
	secret, err := optional(a.core.Secrets(metav1.NamespaceSystem).Get(ctx, adminSecret, metav1.GetOptions{}))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the Secret kube-system/%s: %w", adminSecret, err)
	case secret == nil || secret.Labels[OwnerLabel] == OwnerName:
		return secret, nil
	case wanted != nil:
		return nil, errForeignAdminSecret
	}
	return nil, nil
}

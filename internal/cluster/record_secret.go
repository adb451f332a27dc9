package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	recordSecret = "slipway-record"
	recordKey    = "record.json"
)

// Record reads the API's copy. It is nil until the control plane has been set up in full.
func (a *API) Record(ctx context.Context) (*Record, error) {
	secret, err := optional(a.core.Secrets(metav1.NamespaceSystem).Get(ctx, recordSecret, metav1.GetOptions{}))
	if err != nil {
		return nil, fmt.Errorf("read the cluster's record: %w", err)
	} else if secret == nil {
		return nil, nil
	}
	record, err := DecodeRecord(secret.Data[recordKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret kube-system/%s: %w", recordSecret, err)
	}
	return record, nil
}

// StoreRecord writes the API's copy.
func (a *API) StoreRecord(ctx context.Context, record *Record) error {
	secrets := a.core.Secrets(metav1.NamespaceSystem)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: recordSecret}, Data: map[string][]byte{recordKey: record.Encode()}}
	_, err := secrets.Update(ctx, secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("store the cluster's record: %w", err)
	}
	return nil
}

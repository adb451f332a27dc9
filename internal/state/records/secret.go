package records

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

const (
	secretName = "slipway-record"
	secretKey  = "record.json"
	// SecretURL is the path at which an API server has the record's Secret.
	SecretURL = "/api/v1/namespaces/kube-system/secrets/" + secretName
)

// Secrets is the part of the Kubernetes API that keeps a copy of the record.
type Secrets interface {
	SystemSecret(ctx context.Context, name, key string) (value []byte, found bool, err error)
	SetSystemSecret(ctx context.Context, name, key string, value []byte) error
}

// FromSecret reads the API's copy. It is nil until the control plane has been set up in full.
func FromSecret(ctx context.Context, api Secrets) (*Record, error) {
	content, found, err := api.SystemSecret(ctx, secretName, secretKey)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's record: %w", err)
	} else if !found {
		return nil, nil
	}
	record, err := Decode(content)
	if err != nil {
		return nil, fmt.Errorf("the Secret kube-system/%s: %w", secretName, err)
	}
	return record, nil
}

// IsStoredAs reports whether an answer from SecretURL has this very record.
func (r *Record) IsStoredAs(answer []byte) bool {
	var secret corev1.Secret
	return json.Unmarshal(answer, &secret) == nil && bytes.Equal(secret.Data[secretKey], r.Encode())
}

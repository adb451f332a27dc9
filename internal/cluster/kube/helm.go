package kube

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PendingReleases returns Helm's records of the operations that have begun and not ended.
func (a *API) PendingReleases(ctx context.Context) ([]corev1.Secret, error) {
	selector := "owner=helm,status in (pending-install,pending-upgrade,pending-rollback)"
	list, err := a.core.Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list Helm's releases: %w", err)
	}
	return list.Items, nil
}

// FailRelease marks such an operation as failed, as Helm does when it is interrupted. The next one can then begin.
func (a *API) FailRelease(ctx context.Context, secret corev1.Secret) (err error) {
	secret.Labels["status"] = "failed"
	if secret.Data["release"], err = failed(secret.Data["release"]); err == nil {
		_, err = a.core.Secrets(secret.Namespace).Update(ctx, &secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("recover the Helm release %s/%s: %w", secret.Namespace, secret.Labels["name"], err)
	}
	return nil
}

// failed keeps every other field as it is, whichever Helm wrote it.
func failed(stored []byte) ([]byte, error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return nil, err
	}
	var release, info map[string]json.RawMessage
	if err := json.NewDecoder(reader).Decode(&release); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(release["info"], &info); err != nil || info == nil {
		return nil, errors.New("its record has no status")
	}
	info["status"], info["description"] = json.RawMessage(`"failed"`), json.RawMessage(`"The run was cut off"`)
	if release["info"], err = json.Marshal(info); err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	err = errors.Join(json.NewEncoder(writer).Encode(release), writer.Close())
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), err
}

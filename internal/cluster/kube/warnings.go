package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SystemWarnings lists at most limit warning events of kube-system.
func (a *API) SystemWarnings(ctx context.Context, limit int64) (*corev1.EventList, error) {
	return a.core.Events(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{Limit: limit, FieldSelector: "type=" + corev1.EventTypeWarning})
}

package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Origin tells the data that one API server serves from another's. An API server that finds its
// etcd empty makes a new kube-system.
type Origin struct {
	UID     types.UID
	Created time.Time
}

// Origin reads the namespace kube-system.
func (a *API) Origin(ctx context.Context) (Origin, error) {
	system, err := a.core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return Origin{}, fmt.Errorf("read the namespace kube-system: %w", err)
	}
	return Origin{UID: system.UID, Created: system.CreationTimestamp.Time}, nil
}

// Configured reports whether kubeadm has stored its settings.
func (a *API) Configured(ctx context.Context) (bool, error) {
	stored, err := optional(a.core.ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{}))
	if err != nil {
		return false, fmt.Errorf("read kubeadm's settings: %w", err)
	}
	return stored != nil, nil
}

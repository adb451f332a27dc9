package kube

import (
	"context"
	"fmt"

	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HasRuntimeClass reports whether a RuntimeClass of that name exists, whoever made it.
func (a *API) HasRuntimeClass(ctx context.Context, name string) (bool, error) {
	class, err := optional(a.clientset.NodeV1().RuntimeClasses().Get(ctx, name, metav1.GetOptions{}))
	if err != nil {
		return false, fmt.Errorf("read RuntimeClass %s: %w", name, err)
	}
	return class != nil, nil
}

// CreateRuntimeClass makes one that is named after its handler, unless there is such a one.
func (a *API) CreateRuntimeClass(ctx context.Context, handler string, scheduling nodev1.Scheduling) error {
	class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: handler}, Handler: handler, Scheduling: &scheduling}
	_, err := a.clientset.NodeV1().RuntimeClasses().Create(ctx, class, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create RuntimeClass %s: %w", handler, err)
	}
	return nil
}

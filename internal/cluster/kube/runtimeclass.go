package kube

import (
	"context"
	"encoding/json"
	"fmt"

	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const runtimeClassesPath = "/apis/node.k8s.io/v1/runtimeclasses"

// HasRuntimeClass reports whether a RuntimeClass of that name exists, whoever made it.
func (a *API) HasRuntimeClass(ctx context.Context, name string) (bool, error) {
	err := a.core.RESTClient().Get().AbsPath(runtimeClassesPath, name).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("read RuntimeClass %s: %w", name, err)
	}
	return err == nil, nil
}

// CreateRuntimeClass makes one that is named after its handler, unless there is such a one.
func (a *API) CreateRuntimeClass(ctx context.Context, handler string, scheduling nodev1.Scheduling) error {
	body, err := json.Marshal(nodev1.RuntimeClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: nodev1.SchemeGroupVersion.String(), Kind: "RuntimeClass"},
		ObjectMeta: metav1.ObjectMeta{Name: handler},
		Handler:    handler, Scheduling: &scheduling,
	})
	if err == nil {
		err = a.core.RESTClient().Post().AbsPath(runtimeClassesPath).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create RuntimeClass %s: %w", handler, err)
	}
	return nil
}

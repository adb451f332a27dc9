package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// The label by which Slipway knows the objects that it may change and delete.
const (
	OwnerLabel = "app.kubernetes.io/managed-by"
	OwnerName  = "slipway"
)

// Object is an API object of one of Kubernetes' own kinds, in any group.
type Object = unstructured.Unstructured

// Text returns an object's field, or "" if it has no such text.
func Text(object *Object, fields ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, fields...)
	return text
}

// IsOurs reports whether an object has the OwnerLabel.
func IsOurs(object *Object) bool { return object.GetLabels()[OwnerLabel] == OwnerName }

// collection guesses the plural, which is right for Kubernetes' own kinds.
func (a *API) collection(kind schema.GroupVersionKind, namespace string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return a.dynamic.Resource(resource).Namespace(namespace)
}

// Get returns the stored object with the kind and name of like, or nil.
func (a *API) Get(ctx context.Context, like *Object) (*Object, error) {
	stored, err := optional(a.collection(like.GroupVersionKind(), like.GetNamespace()).Get(ctx, like.GetName(), metav1.GetOptions{}))
	if err != nil {
		return nil, fmt.Errorf("read the %s %s: %w", like.GetKind(), like.GetName(), err)
	}
	return stored, nil
}

// List returns all objects of a kind.
func (a *API) List(ctx context.Context, kind schema.GroupVersionKind) ([]Object, error) {
	list, err := a.collection(kind, "").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list each %s: %w", kind.Kind, err)
	}
	return list.Items, nil
}

// Apply creates an object, or sets the fields that it has and leaves the others.
func (a *API) Apply(ctx context.Context, object *Object) error {
	options := metav1.ApplyOptions{FieldManager: OwnerName, Force: true}
	_, err := a.collection(object.GroupVersionKind(), object.GetNamespace()).Apply(ctx, object.GetName(), object, options)
	if err != nil {
		return fmt.Errorf("write the %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

// Delete removes an object, if it is there.
func (a *API) Delete(ctx context.Context, object *Object) error {
	err := a.collection(object.GroupVersionKind(), object.GetNamespace()).Delete(ctx, object.GetName(), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

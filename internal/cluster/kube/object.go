package kube

import (
	"context"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The label by which Slipway knows the objects that it may change and delete.
const (
	OwnerLabel = "app.kubernetes.io/managed-by"
	OwnerName  = "slipway"
)

// Object is an API object of one of Kubernetes' own kinds, in any group.
type Object = unstructured.Unstructured

// collectionPath guesses the plural, which is right for Kubernetes' own kinds.
func collectionPath(kind schema.GroupVersionKind, namespace string) string {
	root := path.Join("/apis", kind.Group, kind.Version)
	if kind.Group == "" {
		root = path.Join("/api", kind.Version)
	}
	if namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return path.Join(root, resource.Resource)
}

func objectPath(object *Object) string {
	return path.Join(collectionPath(object.GroupVersionKind(), object.GetNamespace()), object.GetName())
}

// Get returns the stored object with the kind and name of like, or nil.
func (a *API) Get(ctx context.Context, like *Object) (*Object, error) {
	stored := &Object{}
	stored, err := optional(stored, a.read(ctx, objectPath(like), stored.UnmarshalJSON))
	if err != nil {
		return nil, fmt.Errorf("read the %s %s: %w", like.GetKind(), like.GetName(), err)
	}
	return stored, nil
}

// List returns all objects of a kind.
func (a *API) List(ctx context.Context, kind schema.GroupVersionKind) ([]Object, error) {
	var list unstructured.UnstructuredList
	if err := a.read(ctx, collectionPath(kind, ""), list.UnmarshalJSON); err != nil {
		return nil, fmt.Errorf("list each %s: %w", kind.Kind, err)
	}
	return list.Items, nil
}

func (a *API) read(ctx context.Context, path string, decode func([]byte) error) error {
	result := a.core.RESTClient().Get().AbsPath(path).Do(ctx)
	body, err := result.Raw()
	if err != nil {
		return result.Error() // this one has the server's message
	}
	return decode(body)
}

// Apply creates an object, or sets the fields that it has and leaves the others.
func (a *API) Apply(ctx context.Context, object *Object) error {
	body, err := object.MarshalJSON()
	if err == nil {
		err = a.core.RESTClient().Patch(types.ApplyPatchType).AbsPath(objectPath(object)).
			Param("fieldManager", OwnerName).Param("force", "true").Body(body).Do(ctx).Error()
	}
	if err != nil {
		return fmt.Errorf("write the %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

// Delete removes an object, if it is there.
func (a *API) Delete(ctx context.Context, object *Object) error {
	err := a.core.RESTClient().Delete().AbsPath(objectPath(object)).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

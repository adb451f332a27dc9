package kube

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
)

// Key tells an object of any kind from all others.
type Key struct {
	Group     string `json:"group,omitempty"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Is reports whether the object is of a resource, written as kubectl takes it: pods, or deployments.apps.
func (k Key) Is(resources ...string) bool {
	return slices.Contains(resources, schema.GroupResource{Group: k.Group, Resource: k.Resource}.String())
}

// IsCustom reports whether the object is of none of Kubernetes' own kinds.
func (k Key) IsCustom() bool {
	return !scheme.Scheme.IsGroupRegistered(k.Group) && k.Group != "apiextensions.k8s.io" && k.Group != "apiregistration.k8s.io"
}

// Ref is a Key with a version in which the API serves the object.
type Ref struct {
	Key
	Version string `json:"version"`
}

func (r Ref) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource}
}

// ReadAll returns those of the objects that exist. Of Secrets and ConfigMaps, it reads only the metadata.
func (a *API) ReadAll(ctx context.Context, refs []Ref) (map[Key]*Object, error) {
	const atOnce = 16
	found := make([]*Object, len(refs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, ref := range refs {
		group.Go(func() (err error) {
			// Reviews and the like are made, and never stored.
			if found[i], err = optional(a.read(ctx, ref)); err != nil && !apierrors.IsMethodNotSupported(err) {
				return fmt.Errorf("read %s %s: %w", ref.Resource, path.Join(ref.Namespace, ref.Name), err)
			}
			return nil
		})
	}
	err := group.Wait()
	objects := map[Key]*Object{}
	for i, object := range found {
		if object != nil {
			objects[refs[i].Key] = object
		}
	}
	return objects, err
}

func (a *API) read(ctx context.Context, ref Ref) (*Object, error) {
	kind, large := map[string]string{"secrets": "Secret", "configmaps": "ConfigMap"}[ref.Resource]
	if !large || ref.Group != "" {
		return a.dynamic.Resource(ref.resource()).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	}
	stored, err := a.metadata.Resource(ref.resource()).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	stored.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: kind}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored)
	return &Object{Object: content}, err
}

// HasStatus reports whether an object's kind has a status for a controller to write.
func (a *API) HasStatus(ctx context.Context, ref Ref) bool {
	_, err := a.dynamic.Resource(ref.resource()).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}, "status")
	return err == nil
}

// Listed is an object of which only the metadata is known.
type Listed struct {
	Ref
	Meta metav1.ObjectMeta
}

// ListLike lists the objects with the resource and namespace of like. An empty namespace is all.
func (a *API) ListLike(ctx context.Context, like Ref) (all []Listed, _ error) {
	list, err := optional(a.metadata.Resource(like.resource()).Namespace(like.Namespace).List(ctx, metav1.ListOptions{}))
	if err != nil {
		return nil, fmt.Errorf("list the %s: %w", like.Resource, err)
	} else if list == nil {
		return nil, nil
	}
	for _, item := range list.Items {
		like.Namespace, like.Name = item.Namespace, item.Name
		all = append(all, Listed{like, item.ObjectMeta})
	}
	return all, nil
}

// NamespacedResources returns a Ref, without a name, for each kind that a namespace takes with it. With an error, there may be more.
func (a *API) NamespacedResources() (refs []Ref, _ error) {
	lists, err := discovery.ServerPreferredNamespacedResources(a.clientset.Discovery())
	resources, parseErr := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	for each := range resources {
		refs = append(refs, Ref{Key{Group: each.Group, Resource: each.Resource}, each.Version})
	}
	return refs, errors.Join(err, parseErr)
}

// DeleteObject deletes that very object, if it is there. With foreground, it lasts until its dependents are gone.
func (a *API) DeleteObject(ctx context.Context, ref Ref, uid types.UID, foreground bool) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if foreground {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	err := a.metadata.Resource(ref.resource()).Namespace(ref.Namespace).Delete(ctx, ref.Name, options)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete %s %s: %w", ref.Resource, path.Join(ref.Namespace, ref.Name), err)
	}
	return nil
}

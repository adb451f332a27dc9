package kube

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// Binding gives one user a ClusterRole, in a namespace or in the whole cluster.
type Binding struct {
	Name, Namespace string
	User, Role      string
	Labels          map[string]string
	Annotations     map[string]string
}

func bindingOf(meta metav1.ObjectMeta, subjects []rbacv1.Subject, role rbacv1.RoleRef) Binding {
	binding := Binding{Name: meta.Name, Namespace: meta.Namespace, Role: role.Name, Labels: meta.Labels, Annotations: meta.Annotations}
	if len(subjects) > 0 {
		binding.User = subjects[0].Name
	}
	return binding
}

// Bind makes a binding, unless there is one of its name.
func (a *API) Bind(ctx context.Context, b Binding) (err error) {
	meta := metav1.ObjectMeta{Name: b.Name, Namespace: b.Namespace, Labels: b.Labels, Annotations: b.Annotations}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: b.User}}
	role, rbac := rbacv1.RoleRef{Kind: "ClusterRole", APIGroup: rbacv1.GroupName, Name: b.Role}, a.clientset.RbacV1()
	if b.Namespace != "" {
		_, err = rbac.RoleBindings(b.Namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	} else if _, err = rbac.ClusterRoleBindings().Get(ctx, b.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("give %s the role %s: %w", b.User, b.Role, err)
	}
	return nil
}

// Bindings lists those that have a label.
func (a *API) Bindings(ctx context.Context, label string) (bindings []Binding, _ error) {
	everywhere, inNamespaces, err := a.listBindings(ctx, label)
	for _, each := range everywhere {
		bindings = append(bindings, bindingOf(each.ObjectMeta, each.Subjects, each.RoleRef))
	}
	for _, each := range inNamespaces {
		bindings = append(bindings, bindingOf(each.ObjectMeta, each.Subjects, each.RoleRef))
	}
	return bindings, err
}

func (a *API) listBindings(ctx context.Context, selector string) ([]rbacv1.ClusterRoleBinding, []rbacv1.RoleBinding, error) {
	rbac, options := a.clientset.RbacV1(), metav1.ListOptions{LabelSelector: selector}
	everywhere, err := rbac.ClusterRoleBindings().List(ctx, options)
	if err != nil {
		return nil, nil, fmt.Errorf("list the role bindings: %w", err)
	}
	inNamespaces, err := rbac.RoleBindings(metav1.NamespaceAll).List(ctx, options)
	if err != nil {
		return nil, nil, fmt.Errorf("list the role bindings: %w", err)
	}
	return everywhere.Items, inNamespaces.Items, nil
}

// Binds reports whether Unbind would have anything to do.
func (a *API) Binds(ctx context.Context, goes func(user string) bool) (bool, error) {
	everywhere, inNamespaces, err := a.listBindings(ctx, "")
	var subjects []rbacv1.Subject
	for _, each := range everywhere {
		subjects = append(subjects, each.Subjects...)
	}
	for _, each := range inNamespaces {
		subjects = append(subjects, each.Subjects...)
	}
	return slices.ContainsFunc(subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.UserKind && goes(s.Name) }), err
}

// Unbind takes users out of every binding, whoever has made it, and deletes those that had nobody else.
func (a *API) Unbind(ctx context.Context, goes func(user string) bool) error {
	rbac := a.clientset.RbacV1()
	without := func(subjects *[]rbacv1.Subject) (changed bool) {
		before := len(*subjects)
		*subjects = slices.DeleteFunc(*subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.UserKind && goes(s.Name) })
		return len(*subjects) < before
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		everywhere, inNamespaces, err := a.listBindings(ctx, "")
		for _, each := range everywhere {
			if err != nil || !without(&each.Subjects) {
				continue
			}
			if len(each.Subjects) == 0 {
				err = rbac.ClusterRoleBindings().Delete(ctx, each.Name, metav1.DeleteOptions{})
			} else {
				_, err = rbac.ClusterRoleBindings().Update(ctx, &each, metav1.UpdateOptions{})
			}
		}
		for _, each := range inNamespaces {
			if err != nil || !without(&each.Subjects) {
				continue
			}
			if len(each.Subjects) == 0 {
				err = rbac.RoleBindings(each.Namespace).Delete(ctx, each.Name, metav1.DeleteOptions{})
			} else {
				_, err = rbac.RoleBindings(each.Namespace).Update(ctx, &each, metav1.UpdateOptions{})
			}
		}
		return err
	})
}

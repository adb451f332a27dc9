package kube

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
)

const nodeRole = "slipway:node-configmaps"

// LetNodesReadAhead gives nodes two ConfigMaps that kube-proxy's pod entitles each to anyway. A kubelet
// often asks for them before the Node authorizer has heard of that pod, and then backs off for a second.
func (a *API) LetNodesReadAhead(ctx context.Context) error {
	rbac, options := a.clientset.RbacV1(), metav1.ApplyOptions{FieldManager: OwnerName, Force: true}
	role := rbacapply.Role(nodeRole, metav1.NamespaceSystem).WithRules(rbacapply.PolicyRule().
		WithAPIGroups("").WithResources("configmaps").WithResourceNames("kube-proxy", "kube-root-ca.crt").WithVerbs("get", "list", "watch"))
	binding := rbacapply.RoleBinding(nodeRole, metav1.NamespaceSystem).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(nodeRole)).
		WithSubjects(rbacapply.Subject().WithAPIGroup(rbacv1.GroupName).WithKind(rbacv1.GroupKind).WithName("system:nodes"))
	_, err := rbac.Roles(metav1.NamespaceSystem).Apply(ctx, role, options)
	if err == nil {
		_, err = rbac.RoleBindings(metav1.NamespaceSystem).Apply(ctx, binding, options)
	}
	if err != nil {
		return fmt.Errorf("write the Role %s: %w", nodeRole, err)
	}
	return nil
}

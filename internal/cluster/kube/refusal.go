package kube

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
)

// refusalPolicy keeps the kubelets of removed nodes, whose certificates cannot be revoked, from making their Nodes again.
const refusalPolicy = "slipway-removed-nodes"

func refusalRule(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return "!(object.metadata.name in [" + strings.Join(quoted, ", ") + "])"
}

// Refuses reports whether RefuseNodes would have nothing to do.
func (a *API) Refuses(ctx context.Context, names []string) (bool, error) {
	client := a.clientset.AdmissionregistrationV1()
	policy, policyErr := optional(client.ValidatingAdmissionPolicies().Get(ctx, refusalPolicy, metav1.GetOptions{}))
	if policyErr == nil && (policy == nil || len(names) == 0) {
		return policy == nil && len(names) == 0, nil
	}
	binding, bindingErr := optional(client.ValidatingAdmissionPolicyBindings().Get(ctx, refusalPolicy, metav1.GetOptions{}))
	if err := errors.Join(policyErr, bindingErr); err != nil {
		return false, fmt.Errorf("read the admission policy %s: %w", refusalPolicy, err)
	}
	rules := policy.Spec.Validations
	return binding != nil && len(rules) == 1 && rules[0].Expression == refusalRule(names), nil
}

// RefuseNodes has the API turn away the kubelets of just these nodes when they register.
func (a *API) RefuseNodes(ctx context.Context, names []string) (err error) {
	client := a.clientset.AdmissionregistrationV1()
	policies, bindings := client.ValidatingAdmissionPolicies(), client.ValidatingAdmissionPolicyBindings()
	if len(names) == 0 {
		if err = bindings.Delete(ctx, refusalPolicy, metav1.DeleteOptions{}); err == nil || apierrors.IsNotFound(err) {
			err = policies.Delete(ctx, refusalPolicy, metav1.DeleteOptions{})
		}
	} else {
		ours, options := map[string]string{OwnerLabel: OwnerName}, metav1.ApplyOptions{FieldManager: OwnerName, Force: true}
		policy := apply.ValidatingAdmissionPolicy(refusalPolicy).WithLabels(ours).WithSpec(apply.ValidatingAdmissionPolicySpec().
			WithMatchConstraints(apply.MatchResources().WithResourceRules(
				apply.NamedRuleWithOperations().WithAPIGroups("").WithAPIVersions("v1").WithResources("nodes").WithOperations(admission.Create))).
			WithMatchConditions(apply.MatchCondition().WithName("from-a-kubelet").WithExpression(`"system:nodes" in request.userInfo.groups`)).
			// With the reason Forbidden, kubelet would not log the message.
			WithValidations(apply.Validation().WithExpression(refusalRule(names)).
				WithMessage("this node was removed from the cluster: `slipway scale-up` adds it again")))
		if _, err = policies.Apply(ctx, policy, options); err == nil {
			_, err = bindings.Apply(ctx, apply.ValidatingAdmissionPolicyBinding(refusalPolicy).WithLabels(ours).WithSpec(
				apply.ValidatingAdmissionPolicyBindingSpec().WithPolicyName(refusalPolicy).WithValidationActions(admission.Deny)), options)
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("write the admission policy %s: %w", refusalPolicy, err)
	}
	return nil
}

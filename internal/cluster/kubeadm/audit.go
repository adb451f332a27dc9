package kubeadm

import (
	"errors"
	"fmt"

	"k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/apis/audit/validation"
	"sigs.k8s.io/yaml"
)

// CheckAuditPolicy says why the API server would not start with a policy, or would pass over a part of it.
func CheckAuditPolicy(text string) error {
	var written auditv1.Policy
	if err := yaml.UnmarshalStrict([]byte(text), &written); err != nil {
		return fmt.Errorf("is not an audit policy: %w", err)
	}
	if written.GroupVersionKind() != auditv1.SchemeGroupVersion.WithKind("Policy") {
		return errors.New("must have apiVersion: audit.k8s.io/v1 and kind: Policy")
	}
	if len(written.Rules) == 0 {
		return errors.New("has no rules; to record nothing, write rules: [{level: None}]")
	}
	var policy audit.Policy
	if err := auditv1.Convert_v1_Policy_To_audit_Policy(&written, &policy, nil); err != nil {
		return err
	}
	return validation.ValidatePolicy(&policy).ToAggregate()
}

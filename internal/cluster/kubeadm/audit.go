package kubeadm

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/apis/audit/validation"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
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

// ApplicationsGroup is the group as which applications' commands speak to the API. What they make is learnt from the audit log.
const ApplicationsGroup = "slipway:applications"

// recordingApplications returns a policy that also records the metadata of that group's requests where the given one records nothing.
func recordingApplications(text []byte) (_ []byte, sound bool) {
	var policy auditv1.Policy
	if yaml.Unmarshal(text, &policy) != nil || len(policy.Rules) == 0 {
		return nil, false
	}
	var rules []auditv1.PolicyRule
	for _, rule := range append(policy.Rules, auditv1.PolicyRule{Level: auditv1.LevelNone}) {
		covers := len(rule.UserGroups) == 0 || slices.Contains(rule.UserGroups, "system:authenticated") || slices.Contains(rule.UserGroups, pki.AdminGroup)
		if rule.Level == auditv1.LevelNone && len(rule.Users) == 0 && covers {
			exception := rule
			exception.Level, exception.UserGroups = auditv1.LevelMetadata, []string{ApplicationsGroup}
			rules = append(rules, exception)
		}
		rules = append(rules, rule)
	}
	policy.Rules = rules
	complete, err := yaml.Marshal(policy)
	return complete, err == nil
}

// AuditLog returns the file on a master to which its API server writes the audit log, or "" if there is none.
func (c *Config) AuditLog() string {
	onHost, mounted := c.docs.serverPathOnHost(c.docs.serverFlag("audit-log-path"))
	if !mounted {
		return ""
	}
	return onHost
}

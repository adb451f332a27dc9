apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: slipway-network-policy}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [CREATE, UPDATE]}
  validations:
    - expression: "false"
      message: "this NetworkPolicy has no effect, since the cluster's base image has no enforcer: make it again with `slipway image base`, and apply"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: slipway-network-policy}
spec:
  policyName: slipway-network-policy
  validationActions: [Warn, Audit]

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: accounts.ledger.example}
spec:
  group: ledger.example
  scope: Namespaced
  names: {kind: Account, plural: accounts}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]

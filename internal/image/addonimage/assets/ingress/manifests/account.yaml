apiVersion: v1
kind: ServiceAccount
metadata:
  name: traefik
  namespace: traefik
  labels: {app.kubernetes.io/managed-by: slipway}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slipway:traefik-ingress-controller
  labels: {app.kubernetes.io/managed-by: slipway}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "slipway:traefik-ingress-controller"}
subjects:
  - {kind: ServiceAccount, namespace: traefik, name: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slipway:gateway-role
  labels: {app.kubernetes.io/managed-by: slipway}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "slipway:gateway-role"}
subjects:
  - {kind: ServiceAccount, namespace: traefik, name: traefik}

apiVersion: v1
kind: Namespace
metadata: {name: vault}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: friends-only, namespace: vault}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {run: friend}}}]}]
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: vault}
spec: {type: NodePort, selector: {run: db}, ports: [{port: 8080, nodePort: 30081}]}
---
apiVersion: v1
kind: Service
metadata: {name: friend}
spec: {type: NodePort, selector: {run: friend}, ports: [{port: 8080, nodePort: 30080}]}

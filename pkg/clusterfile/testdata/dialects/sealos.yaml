apiVersion: apps.sealos.io/v1beta1
kind: Cluster
metadata:
  name: shop
  creationTimestamp: "2025-03-01T10:00:00Z"
spec:
  image:
    - registry.example.com/labring/kubernetes:v1.31.4-5.0.1
    - labring/helm:v3.16.2
    - labring/cilium:v1.16.3
    - example/shop:1.0
  env:
    - REPLICAS=2
    - criData=/data/containerd
    - defaultVIP=10.200.0.2
  ssh:
    user: ops
    passwd: "0123 secret"
    pk: /keys/id_rsa
    port: 2222
  hosts:
    - ips: [192.0.2.10:22]
      roles: [master, registry, amd64]
    - ips:
        - 192.0.2.20
        - 192.0.2.21:2200
      roles: [node, arm64, db]
      env: [REPLICAS=3]
      ssh: {user: admin}
    - ips: [192.0.2.30:22]
      roles: [registry]
status:
  phase: ClusterSuccess
---
apiVersion: apps.sealos.io/v1beta1
kind: Config
metadata: {name: audit}
spec:
  match: registry.example.com/labring/kubernetes:v1.31.4-5.0.1
  path: statics/audit-policy.yml
  data: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    rules: [{level: Metadata}]
---
apiVersion: apps.sealos.io/v1beta1
kind: Config
metadata: {name: greeting}
spec:
  match: example/shop:1.0
  path: /charts/shop/templates/extra.yaml
  strategy: append
  data: |
    greeting: {{ "{{ .Values.greeting }}" }}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
skipPhases: [addon/kube-proxy]

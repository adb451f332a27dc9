# The shop, on a container master and an SSH worker. The release must be able to read this file.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: e2e-release}
spec:
  image: [kubernetes:v1.33.4, e2e/shop:1]
  env: [GREETING=welcome]
  storage: local
  ssh: {pk: id_ed25519}
  hosts:
    - {roles: [master], container: {network: lab-hosts}}
    - {roles: [node], ips: [{{ .Values.worker }}], names: [till], labels: {tier: shop}}
---
apiVersion: slipway/v1
kind: Config
metadata: {name: currency}
spec: {match: e2e/shop:1, path: charts/cart.values.yaml, strategy: merge, data: "currency: yen"}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: note}
spec: {action: post-install, data: "echo installed >>/var/log/hooks"}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 77

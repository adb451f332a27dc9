apiVersion: sealer.io/v1
kind: Plugin
metadata: {name: tune}
spec:
  type: SHELL
  action: pre-init-host|post-uninstall
  scope: master|db
  data: |
    echo "$HostIPFamily {{ .Values.kept }}"
---
apiVersion: sealer.io/v2
kind: Cluster
metadata: {name: My_Shop}
spec:
  image: docker.io/sealerio/kubernetes:v1-33-2-sealerio-2
  env:
    - PodCIDR=10.244.0.0/16
    - SvcCIDR=10.112.0.0/20
    - CertSANs=api.example.com,198.51.100.7
    - IPvsVIPv4=10.200.0.2
    - data-dir=/data
  cmd: [kubectl get nodes]
  dataRoot: /data/sealer
  ssh: {passwd: secret, port: "2222"}
  containerRuntime: {type: containerd}
  hostAliases:
    - {ip: 198.51.100.9, hostnames: [hub.example.com]}
  registry:
    externalRegistry: {domain: hub.example.com, port: 5000, username: ci, password: hush}
  hosts:
    - ips: [192.0.2.10]
      roles: [master]
      taints: ["node-role.kubernetes.io/master:NoSchedule-"]
    - ips: [192.0.2.20, 192.0.2.21]
      roles: [node, db]
      labels: {tier: data}
      taints: ["my-key=:NoSchedule", "spot=yes:NoExecute", "gone:NoSchedule", "gone-"]
---
apiVersion: sealer.io/v1
kind: Config
metadata: {name: login}
spec:
  appName: mysql
  path: secret.yaml
  process: toSecret
  data: |
    user: root
---
apiVersion: sealer.io/v2
kind: Application
metadata: {name: apps}
spec:
  launchApps: [mysql]
  configs:
    - name: mysql
      files:
        - {path: values.yaml, strategy: merge, data: "replicas: 2"}
---
apiVersion: sealer.io/v1
kind: Plugin
metadata: {name: announce}
spec: {type: SHELL, action: post-install, data: echo done}

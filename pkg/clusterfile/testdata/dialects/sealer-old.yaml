apiVersion: sealer.aliyun.com/v1alpha1
kind: Cluster
metadata: {name: old}
spec:
  image: kubernetes:v1.19.8
  provider: BAREMETAL
  network: {podCIDR: 10.244.0.0/16}
  certSANS: [api.example.com]
  masters:
    ipList: [192.0.2.10]
    cpu: 4
  nodes:
    ipList: [192.0.2.20, 192.0.2.21, 192.0.2.22]
---
apiVersion: sealer.aliyun.com/v1alpha1
kind: Plugin
metadata: {name: HOSTNAME}
spec:
  data: |
    192.0.2.10 boss
    192.0.2.99 absent
---
apiVersion: sealer.aliyun.com/v1alpha1
kind: Plugin
metadata: {name: a-labels}
spec:
  type: LABEL
  action: PreGuest
  data: |
    192.0.2.21-192.0.2.22 ssd=true,zone=b
---
apiVersion: sealer.aliyun.com/v1alpha1
kind: Plugin
metadata: {name: b-taints}
spec:
  type: TAINT
  data: |
    192.0.2.22 slow=yes:NoSchedule
---
apiVersion: sealer.aliyun.com/v1alpha1
kind: Plugin
metadata: {name: c_some}
spec:
  type: SHELL
  action: PreInit|Originally|PostClean
  on: 192.0.2.20-192.0.2.21,ssd=true
  data: echo some
---
apiVersion: sealer.aliyun.com/v1alpha1
kind: Plugin
metadata: {name: d_all}
spec: {type: SHELL, action: PostInstall, data: echo all}

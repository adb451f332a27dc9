# Check this file with `slipway validate -f FILE`, and install it with `slipway apply -f FILE`.
# `slipway schema` describes every field.
#
# What differs from the file that this was converted from:
#   - Clusterfile:1: this is a sealos Clusterfile; `slipway gen -f` converts it to slipway/v1
#   - Clusterfile:1: where the file is silent, Slipway's defaults hold: kube-proxy's mode suits the
#     kernel (not always ipvs), and certificates last five years (not 100; see spec.pki.validity)
#   - Clusterfile:5: metadata.creationTimestamp: is not used: of the metadata Slipway reads only the
#     name
#   - Clusterfile:8: spec.image[0]: Slipway's own base image kubernetes:v1.31.4 takes the place of
#     sealos's registry.example.com/labring/kubernetes:v1.31.4-5.0.1
#   - Clusterfile:10: spec.image: labring/cilium:v1.16.3 brings the pod network, so Slipway's own is
#     off (cni: none)
#   - Clusterfile:14: spec.env: criData sets spec.containerRuntime.dataRoot
#   - Clusterfile:15: spec.env: defaultVIP sets spec.api.vip
#   - Clusterfile:23: spec.hosts[0].roles: the role registry is not used: Slipway's registry runs on
#     every master
#   - Clusterfile:23: spec.hosts[0].roles: the roles amd64 and arm64 are not used: Slipway asks each
#     host what it is
#   - Clusterfile:25: spec.hosts: an address with no port is reached on ssh.port, 2222; sealos would
#     use 22
#   - Clusterfile:27: spec.hosts[1].roles: the role "db" is not used, as Slipway has only master and
#     node
#   - Clusterfile:30: spec.hosts[2]: has neither the role master nor node, so its hosts are left
#     alone
#   - Clusterfile:33: status: is not used: sealos writes it; Slipway looks at the hosts themselves
#   - Clusterfile:58: InitConfiguration.skipPhases: addon/kube-proxy becomes proxy.disabled of
#     ClusterConfiguration
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: shop
spec:
  # One base image, then the applications, which are installed in this order.
  image:
    - kubernetes:v1.31.4
    - labring/helm:v3.16.2
    - labring/cilium:v1.16.3
    - example/shop:1.0
  # Variables for the images' commands and templates, and for hooks.
  env:
    - REPLICAS=2
    - criData=/data/containerd
    - defaultVIP=10.200.0.2
  # How to log in. A group of hosts may have an ssh of its own.
  ssh:
    user: ops
    port: 2222
    pk: /keys/id_rsa
    # passwdEnv or passwdFile would keep this out of the file.
    passwd: 0123 secret
  network:
    # none leaves the pod network to an application image.
    cni: none
    # It must not overlap the hosts' network, and cannot change later.
    podSubnet: 100.64.0.0/10
  api:
    vip: 10.200.0.2
  containerRuntime:
    dataRoot: /data/containerd
  # A group has either ips (addresses, names or ranges, reached over SSH) or container.
  # It may also have labels, taints and env. One master works; three survive the loss of one.
  hosts:
    - roles: [master]
      ips:
        - 192.0.2.10:22
    - roles: [node]
      ips:
        - 192.0.2.20
        - 192.0.2.21:2200
      ssh:
        user: admin
      env:
        - REPLICAS=3
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
proxy:
  disabled: true
---
apiVersion: slipway/v1
kind: Config
metadata:
  name: audit
spec:
  # The file to change, from the image's root.
  path: statics/audit-policy.yml
  match: kubernetes:v1.31.4
  data: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    rules: [{level: Metadata}]
---
apiVersion: slipway/v1
kind: Config
metadata:
  name: greeting
spec:
  # The file to change, from the image's root.
  path: charts/shop/templates/extra.yaml
  match: example/shop:1.0
  strategy: append
  data: "greeting: {\x7B .Values.greeting }}\n"

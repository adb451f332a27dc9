# Check this file with `slipway validate -f FILE`, and install it with `slipway apply -f FILE`.
# `slipway schema` describes every field.
#
# What differs from the file that this was converted from:
#   - Clusterfile:1: this is a sealer Clusterfile; `slipway gen -f` converts it to slipway/v1
#   - Clusterfile:5: spec.image[0]: Slipway's own base image kubernetes:v1.19.8 takes the place of
#     sealer's kubernetes:v1.19.8
#   - Clusterfile:5: spec.image: Slipway's own pod network is used, as its base image has no Calico.
#     It has no NetworkPolicy; for another, convert the file and set spec.network.cni to none
#   - Clusterfile:11: spec.masters.cpu: is not used: the hosts are those of ipList, as they are
#   - Clusterfile:17: Plugin: HOSTNAME names the Kubernetes nodes and leaves the machines' own names
#     alone, whatever the action
#   - Clusterfile:21: Plugin.spec.data: the line is not used: the cluster has no host at 192.0.2.99
#   - Clusterfile:27: Plugin: LABEL becomes the hosts' labels, which they have from the start,
#     whatever the action
#   - Clusterfile:36: Plugin: TAINT becomes the hosts' taints, which they have from the start,
#     whatever the action
#   - Clusterfile:45: Plugin.spec.action: PreInit runs as pre-init-host
#   - Clusterfile:45: Plugin.spec.action: Originally runs as pre-init-host
#   - Clusterfile:45: Plugin.spec.action: PostClean runs as post-clean-host
#   - Clusterfile:47: Plugin.spec.data: hooks run without the files of sealer's image
#   - Clusterfile:52: Plugin.spec.action: PostInstall runs as post-install
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: old
spec:
  # One base image, then the applications, which are installed in this order.
  image:
    - kubernetes:v1.19.8
  # How to log in. A group of hosts may have an ssh of its own.
  ssh:
    user: root
  network:
    # It must not overlap the hosts' network, and cannot change later.
    podSubnet: 10.244.0.0/16
  api:
    certSANs:
      - api.example.com
  # A group has either ips (addresses, names or ranges, reached over SSH) or container.
  # It may also have labels, taints and env. One master works; three survive the loss of one.
  hosts:
    - roles: [master]
      ips:
        - 192.0.2.10
      names:
        - boss
    - roles: [node]
      ips:
        - 192.0.2.20
    - roles: [node]
      ips:
        - 192.0.2.21
      labels:
        ssd: "true"
        zone: b
    - roles: [node]
      ips:
        - 192.0.2.22
      labels:
        ssd: "true"
        zone: b
      taints:
        - slow=yes:NoSchedule
---
apiVersion: slipway/v1
kind: Plugin
metadata:
  name: c_some
spec:
  # When the hook runs.
  action: [pre-init-host, post-clean-host]
  scope: [192.0.2.20-192.0.2.21, ssd=true]
  data: echo some
---
apiVersion: slipway/v1
kind: Plugin
metadata:
  name: d_all
spec:
  # When the hook runs.
  action: [post-install]
  scope: [master, node]
  data: echo all

# Check this file with `slipway validate -f FILE`, and install it with `slipway apply -f FILE`.
# `slipway schema` describes every field.
#
# What differs from the file that this was converted from:
#   - Clusterfile:1: Plugin: these run in the order of their names, as in sealer; a converted file
#     lists them so
#   - Clusterfile:6: Plugin.spec.action: post-uninstall runs as post-reset
#   - Clusterfile:8: Plugin.spec.data: sealer would set HostIPFamily, and Slipway does not; set it
#     in env
#   - Clusterfile:11: this is a sealer Clusterfile; `slipway gen -f` converts it to slipway/v1
#   - Clusterfile:13: metadata.name: becomes "my-shop", as a cluster's name has only lower-case
#     letters, digits and dashes
#   - Clusterfile:15: spec.image[0]: Slipway's own base image kubernetes:v1.33.2 takes the place of
#     sealer's docker.io/sealerio/kubernetes:v1-33-2-sealerio-2
#   - Clusterfile:15: spec.image: Slipway's own pod network is used, as its base image has no
#     Calico. It has no NetworkPolicy; for another, convert the file and set spec.network.cni to
#     none
#   - Clusterfile:17: spec.env: PodCIDR sets spec.network.podSubnet
#   - Clusterfile:18: spec.env: SvcCIDR sets spec.network.serviceSubnet
#   - Clusterfile:19: spec.env: CertSANs sets spec.api.certSANs
#   - Clusterfile:20: spec.env: IPvsVIPv4 sets spec.api.vip
#   - Clusterfile:21: spec.env: data-dir becomes data_dir, a name that a shell can read
#   - Clusterfile:22: the launch commands run as the last post-install hook, on a master, without
#     the files of sealer's image
#   - Clusterfile:23: spec.dataRoot: is not used: Slipway's own folders are fixed;
#     spec.containerRuntime.dataRoot of slipway/v1 moves images and containers
#   - Clusterfile:32: spec.hosts[0].roles: masters get the label
#     node-role.kubernetes.io/control-plane, and the roles master and node give no label of their
#     own
#   - Clusterfile:33: spec.hosts[0].taints: node-role.kubernetes.io/master:NoSchedule- gives the
#     masters that it names the role node too, so that they run workloads
#   - Clusterfile:35: spec.hosts[1].roles: the role "db" becomes the label
#     node-role.kubernetes.io/db
#   - Clusterfile:43: Config.spec.path: application/apps/mysql/secret.yaml matters only to an image
#     in spec.image that reads it; Slipway's base has none of sealer's files
#   - Clusterfile:45: Config.spec.process: is carried out as the file is read; a converted file
#     holds the result
#   - Clusterfile:53: Application.spec.launchApps: is not used: the apps were in sealer's image;
#     build each with `slipway image build`, and list it in spec.image
#   - Clusterfile:57: Application.spec.configs[0].files[0].path: application/apps/mysql/values.yaml
#     matters only to an image in spec.image that reads it; Slipway's base has none of sealer's
#     files
#   - Clusterfile:62: Plugin.spec.data: hooks run without the files of sealer's image
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: my-shop
spec:
  # One base image, then the applications, which are installed in this order.
  image:
    - kubernetes:v1.33.2
  # Variables for the images' commands and templates, and for hooks.
  env:
    - CertSANs=api.example.com,198.51.100.7
    - IPvsVIPv4=10.200.0.2
    - PodCIDR=10.244.0.0/16
    - SvcCIDR=10.112.0.0/20
    - data_dir=/data
  # Where the nodes pull the applications' container images from.
  clusterRegistry:
    external: hub.example.com:5000
  # How to log in. A group of hosts may have an ssh of its own.
  ssh:
    user: root
    port: 2222
    # passwdEnv or passwdFile would keep this out of the file.
    passwd: secret
  network:
    # It must not overlap the hosts' network, and cannot change later.
    podSubnet: 10.244.0.0/16
    serviceSubnet: 10.112.0.0/20
  api:
    vip: 10.200.0.2
    certSANs:
      - api.example.com
      - 198.51.100.7
  hostAliases:
    - ip: 198.51.100.9
      hostnames:
        - hub.example.com
  registries:
    - host: hub.example.com:5000
      username: ci
      password: hush
  # A group has either ips (addresses, names or ranges, reached over SSH) or container.
  # It may also have labels, taints and env. One master works; three survive the loss of one.
  hosts:
    - roles: [master, node]
      ips:
        - 192.0.2.10
    - roles: [node]
      ips:
        - 192.0.2.20
        - 192.0.2.21
      labels:
        node-role.kubernetes.io/db: ""
        tier: data
      taints:
        - my-key:NoSchedule
        - spot=yes:NoExecute
---
apiVersion: slipway/v1
kind: Config
metadata:
  name: login
spec:
  # The file to change, from the image's root.
  path: application/apps/mysql/secret.yaml
  strategy: merge
  data: |
    data:
      user: cm9vdA==
---
apiVersion: slipway/v1
kind: Config
metadata:
  name: mysql
spec:
  # The file to change, from the image's root.
  path: application/apps/mysql/values.yaml
  strategy: merge
  data: 'replicas: 2'
---
apiVersion: slipway/v1
kind: Plugin
metadata:
  name: announce
spec:
  # When the hook runs.
  action: [post-install]
  data: echo done
---
apiVersion: slipway/v1
kind: Plugin
metadata:
  name: tune
spec:
  # When the hook runs.
  action: [pre-init-host]
  scope: [master, node-role.kubernetes.io/db=]
  data: "echo \"$HostIPFamily {\x7B .Values.kept }}\"\n"
---
apiVersion: slipway/v1
kind: Plugin
metadata:
  name: tune-2
spec:
  # When the hook runs.
  action: [post-reset]
  data: "echo \"$HostIPFamily {\x7B .Values.kept }}\"\n"
---
apiVersion: slipway/v1
kind: Plugin
metadata:
  name: launch
spec:
  # When the hook runs.
  action: [post-install]
  data: |
    set -e
    kubectl get nodes

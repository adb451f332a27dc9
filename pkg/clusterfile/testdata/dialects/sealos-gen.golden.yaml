# Check this file with `slipway validate -f FILE`, and install it with `slipway apply -f FILE`.
# `slipway schema` describes every field.
#
# What differs from the file that this was converted from:
#   - Clusterfile:1: this is a sealos Clusterfile; `slipway gen -f` converts it to slipway/v1
#   - Clusterfile:1: where the file is silent, Slipway's defaults hold: kube-proxy's mode suits the
#     kernel (not always ipvs), and certificates last five years (not 100; see spec.pki.validity)
#   - Clusterfile:13: spec.image[0]: Slipway's own base image kubernetes:v1.32.1 takes the place of
#     sealos's labring/kubernetes-docker:v1.32.1
#   - Clusterfile:13: spec.image[0]: the nodes run containerd, not Docker; for Docker, convert the
#     file and set spec.containerRuntime.type
#   - Clusterfile:13: spec.image: Slipway's own pod network is used, as no image is known to bring
#     one. It has no NetworkPolicy; for another, convert the file and set spec.network.cni to none
#   - Clusterfile:17: InitConfiguration: keys are read in kubeadm's spelling; empty values are left
#     out
#   - Clusterfile:19: InitConfiguration.localAPIEndpoint.advertiseAddress: is not used: Slipway sets
#     each node's own address, from spec.hosts
#   - Clusterfile:22: InitConfiguration.nodeRegistration.criSocket: is not used: Slipway installs
#     the container runtime, and knows its socket
#   - Clusterfile:28: ClusterConfiguration: keys are read in kubeadm's spelling; empty values are
#     left out; repeated list entries count once
#   - Clusterfile:31: ClusterConfiguration.apiServer.extraArgs.audit-policy-file: is not used: that
#     file came with sealos's image; the audit log has Slipway's policy, or the one in
#     spec.api.auditPolicy
#   - Clusterfile:32: ClusterConfiguration.apiServer.extraArgs.etcd-servers: is not used: each API
#     server uses the etcd member on its own master, or those in etcd.external
#   - Clusterfile:40: ClusterConfiguration.controlPlaneEndpoint: is not used: the API is
#     apiserver.cluster.local:6443; spec.api.endpoint of slipway/v1 names an outside balancer
#   - Clusterfile:45: ClusterConfiguration.kubernetesVersion: is not used: the base image decides
#     the version
#   - Clusterfile:49: spec.network.serviceSubnet: 10.112.0.1/20 is read as 10.112.0.0/20
#   - Clusterfile:54: the key "clusterCIDR" is given again on line 56, which counts
#   - Clusterfile:57: KubeProxyConfiguration: the field "udpIdleTimeout" is not used, as Kubernetes
#     has none of that name now
#   - Clusterfile:59: KubeletConfiguration: is read as kubelet.config.k8s.io/v1beta1, as sealos goes
#     by the kind alone
#   - Clusterfile:59: KubeletConfiguration.cgroupDriver: is not used: Slipway installs and
#     configures containerd, or the runtime that spec.containerRuntime.type names
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: default
spec:
  # One base image, then the applications, which are installed in this order.
  image:
    - kubernetes:v1.32.1
  # How to log in. A group of hosts may have an ssh of its own.
  ssh:
    user: root
  network:
    # It must not overlap the hosts' network, and cannot change later.
    podSubnet: 10.160.0.0/12
    serviceSubnet: 10.112.0.0/20
  # A group has either ips (addresses, names or ranges, reached over SSH) or container.
  # It may also have labels, taints and env. One master works; three survive the loss of one.
  hosts:
    - roles: [master]
      ips:
        - 192.0.2.10:22
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  bindPort: 6443
timeouts:
  controlPlaneComponentHealthCheck: 7m0s
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  certSANs:
    - api.example.com
  extraArgs:
    - name: event-ttl
      value: 2h
  extraVolumes:
    - hostPath: /srv/a
      mountPath: /a
      name: a
      readOnly: true
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
timeouts:
  controlPlaneComponentHealthCheck: 7m0s
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 200
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clusterCIDR: 10.160.0.0/12

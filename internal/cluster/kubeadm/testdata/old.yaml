apiVersion: kubeadm.k8s.io/v1beta2
kind: ClusterConfiguration
useHyperKubeImage: false
dns: {type: CoreDNS}
networking: {dnsDomain: corp.test}
apiServer:
  timeoutForControlPlane: 8m
  certSANs: [api.example.com, 192.0.2.100]
  extraArgs: &quiet
    v: 2
    profiling: false
controllerManager:
  extraArgs:
    <<: *quiet
    v: 04
    node-cidr-mask-size: 25
    node-eviction-rate: 0.10
etcd:
  local:
    serverCertSANs: [etcd.example.com]
    extraArgs: {quota-backend-bytes: 8589934592}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
nodeRegistration:
  criSocket: /var/run/containerd/containerd.sock
  kubeletExtraArgs: {v: 3}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: JoinConfiguration
discovery: {timeout: 2m, bootstrapToken: null}
controlPlane:
  localAPIEndpoint: {advertiseAddress: "", bindPort: 6443}
nodeRegistration:
  ignorePreflightErrors: [Swap]
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: no
maxPods: 0x40
systemReserved: {cpu: 1, memory: 512Mi}
logging: {flushFrequency: 5000000000}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: iptables
iptables: {minSyncPeriod: 0}

apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration:
  criSocket: /var/run/containerd/containerd.sock
  kubeletExtraArgs:
    - name: v
      value: "3"
timeouts:
  controlPlaneComponentHealthCheck: 8m
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  certSANs:
    - 192.0.2.100
    - api.example.com
  extraArgs:
    - name: profiling
      value: "false"
    - name: v
      value: "2"
controllerManager:
  extraArgs:
    - name: node-cidr-mask-size
      value: "25"
    - name: node-eviction-rate
      value: "0.10"
    - name: profiling
      value: "false"
    - name: v
      value: "04"
dns: {}
etcd:
  local:
    extraArgs:
      - name: quota-backend-bytes
        value: "8589934592"
    serverCertSANs:
      - etcd.example.com
networking:
  dnsDomain: corp.test
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
controlPlane:
  localAPIEndpoint:
    advertiseAddress: ""
    bindPort: 6443
discovery: {}
nodeRegistration:
  ignorePreflightErrors:
    - Swap
timeouts:
  controlPlaneComponentHealthCheck: 8m
  discovery: 2m
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
logging:
  flushFrequency: 5000000000
maxPods: 64
systemReserved:
  cpu: "1"
  memory: 512Mi
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
iptables:
  minSyncPeriod: "0"
mode: iptables

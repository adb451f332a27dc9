apiVersion: apps.sealos.io/v1beta1
kind: Cluster
metadata:
  creationTimestamp: null
  name: default
spec:
  hosts:
  - ips:
    - 192.0.2.10:22
    roles:
    - master
  image:
  - labring/kubernetes-docker:v1.32.1
  ssh: {}
status: {}
---
BootstrapTokens: null
LocalAPIEndpoint:
  AdvertiseAddress: 192.0.2.10
  BindPort: 6443
NodeRegistration:
  CRISocket: /var/run/cri-dockerd.sock
  Name: ""
  Taints: null
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
---
APIServer:
  CertSANs: [api.example.com, api.example.com]
  ExtraArgs:
    audit-policy-file: /etc/kubernetes/audit-policy.yml
    etcd-servers: https://192.0.2.10:2379
    event-ttl: 2h
    feature-gates: ""
  ExtraVolumes:
  - {HostPath: /srv/a, MountPath: /a, Name: a, ReadOnly: true}
  - {HostPath: /srv/a, MountPath: /a, Name: a, ReadOnly: true}
  TimeoutForControlPlane: 7m0s
CIImageRepository: ""
ControlPlaneEndpoint: apiserver.cluster.local:6443
DNS: {ImageTag: "", Type: ""}
Etcd:
  External: null
  Local: {DataDir: ""}
KubernetesVersion: v1.32.1
Networking:
  DNSDomain: ""
  PodSubnet: 10.160.0.0/12
  ServiceSubnet: 10.112.0.1/20
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
clusterCIDR: ""
kind: KubeProxyConfiguration
clusterCIDR: 10.160.0.0/12
udpIdleTimeout: 250ms
---
cgroupDriver: cgroupfs
kind: KubeletConfiguration
maxPods: 200

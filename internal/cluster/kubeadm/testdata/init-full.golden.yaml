apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
  - ttl: 1s
localAPIEndpoint:
  advertiseAddress: 192.0.2.10
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  ignorePreflightErrors:
    - NumCPU
  imagePullPolicy: Never
  kubeletExtraArgs:
    - name: fail-swap-on
      value: "false"
    - name: v
      value: "3"
    - name: node-ip
      value: 192.0.2.10
  name: master-1
  taints:
    - effect: NoSchedule
      key: node-role.kubernetes.io/control-plane
    - effect: NoExecute
      key: a
      value: "true"
patches:
  directory: /etc/slipway/patches
skipPhases:
  - certs
  - kubeconfig
timeouts:
  controlPlaneComponentHealthCheck: 8m
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  certSANs:
    - 127.0.0.1
    - 192.0.2.100
    - api.example.com
    - localhost
  extraArgs:
    - name: shutdown-delay-duration
      value: 2s
    - name: shutdown-watch-termination-grace-period
      value: 2s
    - name: audit-log-path
      value: /var/log/kubernetes/audit/audit.log
    - name: audit-log-maxage
      value: "30"
    - name: audit-log-maxbackup
      value: "9"
    - name: audit-log-maxsize
      value: "100"
    - name: audit-policy-file
      value: /etc/kubernetes/audit-policy.yaml
    - name: profiling
      value: "false"
    - name: v
      value: "2"
  extraVolumes:
    - hostPath: /var/log/kubernetes/audit
      mountPath: /var/log/kubernetes/audit
      name: slipway-audit-log
      pathType: DirectoryOrCreate
    - hostPath: /etc/kubernetes/audit-policy.yaml
      mountPath: /etc/kubernetes/audit-policy.yaml
      name: slipway-audit-policy
      pathType: File
      readOnly: true
certificateValidityPeriod: 48h0m0s
certificatesDir: /etc/kubernetes/pki
clusterName: demo
controlPlaneEndpoint: apiserver.cluster.local:6443
controllerManager:
  extraArgs:
    - name: allocate-node-cidrs
      value: "false"
    - name: kube-api-qps
      value: "200"
    - name: kube-api-burst
      value: "300"
    - name: leader-elect-retry-period
      value: 500ms
    - name: node-cidr-mask-size
      value: "25"
    - name: node-eviction-rate
      value: "0.10"
    - name: profiling
      value: "false"
    - name: v
      value: "04"
dns:
  imageTag: v1.14.7
encryptionAlgorithm: ECDSA-P256
etcd:
  local:
    dataDir: /var/lib/etcd
    extraArgs:
      - name: quota-backend-bytes
        value: "8589934592"
    imageTag: 3.6.17
    serverCertSANs:
      - etcd.example.com
imageRepository: images.example.com/k8s
kubernetesVersion: v1.34.3
networking:
  dnsDomain: corp.test
  podSubnet: 100.64.0.0/14
  serviceSubnet: 10.96.0.0/22
scheduler:
  extraArgs:
    - name: leader-elect-retry-period
      value: 500ms
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
failSwapOn: false
logging:
  flushFrequency: 5000000000
maxPods: 64
resolvConf: /etc/slipway/resolv.conf
systemReserved:
  cpu: "1"
  memory: 512Mi
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clusterCIDR: 100.64.0.0/14
conntrack:
  maxPerCore: 0
iptables:
  minSyncPeriod: "0"
mode: iptables
nftables:
  minSyncPeriod: 100ms
nodePortAddresses:
  - 0.0.0.0/0
  - ::/0

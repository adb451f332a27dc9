apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
  - ttl: 1s
localAPIEndpoint:
  advertiseAddress: 2001:db8::10
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  imagePullPolicy: Never
  kubeletExtraArgs:
    - name: node-ip
      value: 2001:db8::10,192.0.2.10
  name: m2
  taints: []
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  certSANs:
    - 127.0.0.1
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
    - name: bind-address
      value: '::'
    - name: audit-policy-file
      value: /etc/audit.yaml
  extraVolumes:
    - hostPath: /var/log/kubernetes/audit
      mountPath: /var/log/kubernetes/audit
      name: slipway-audit-log
      pathType: DirectoryOrCreate
    - hostPath: /etc/audit.yaml
      mountPath: /etc/audit.yaml
      name: slipway-audit-policy
      pathType: File
      readOnly: true
certificateValidityPeriod: 43800h0m0s
certificatesDir: /etc/kubernetes/pki
clusterName: demo
controlPlaneEndpoint: '[2001:db8::5]:6443'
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
dns:
  imageTag: v1.14.7
encryptionAlgorithm: ECDSA-P256
etcd:
  local:
    dataDir: /var/lib/etcd
    imageTag: 3.6.17
imageRepository: images.example.com/k8s
kubernetesVersion: v1.34.3
networking:
  dnsDomain: cluster.local
  podSubnet: fd00:1::/56,100.64.0.0/14
  serviceSubnet: fd00:2::/112,10.96.0.0/22
scheduler:
  extraArgs:
    - name: leader-elect-retry-period
      value: 500ms
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
resolvConf: /etc/slipway/resolv.conf
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
bindAddress: '::'
clusterCIDR: fd00:1::/56,100.64.0.0/14
mode: nftables
nodePortAddresses:
  - 0.0.0.0/0
  - ::/0

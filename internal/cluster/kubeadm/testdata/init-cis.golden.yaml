apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
  - ttl: 1s
localAPIEndpoint:
  advertiseAddress: 192.0.2.10
  bindPort: 6443
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  imagePullPolicy: Never
  kubeletExtraArgs:
    - name: node-ip
      value: 192.0.2.10
  name: master-1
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
    - name: profiling
      value: "false"
    - name: audit-log-path
      value: /var/log/kubernetes/audit/audit.log
    - name: audit-log-maxage
      value: "30"
    - name: audit-log-maxbackup
      value: "9"
    - name: audit-log-maxsize
      value: "100"
    - name: encryption-provider-config
      value: /etc/kubernetes/pki/encryption/config.yaml
    - name: authentication-config
      value: /etc/slipway/apiserver/authentication-0b9c501503c1.yaml
    - name: kubelet-certificate-authority
      value: /etc/kubernetes/pki/ca.crt
    - name: service-account-extend-token-expiration
      value: "false"
    - name: admission-control-config-file
      value: /etc/slipway/apiserver/admission-94a06d54d091.yaml
    - name: tls-cipher-suites
      value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
    - name: audit-policy-file
      value: /etc/slipway/apiserver/audit-policy-03ecb73e6003.yaml
  extraVolumes:
    - hostPath: /etc/slipway/apiserver
      mountPath: /etc/slipway/apiserver
      name: slipway-settings
      pathType: DirectoryOrCreate
      readOnly: true
    - hostPath: /var/log/kubernetes/audit
      mountPath: /var/log/kubernetes/audit
      name: slipway-audit-log
      pathType: DirectoryOrCreate
certificateValidityPeriod: 43800h0m0s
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
    - name: profiling
      value: "false"
    - name: terminated-pod-gc-threshold
      value: "1000"
    - name: tls-cipher-suites
      value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
dns:
  imageTag: v1.14.7
encryptionAlgorithm: ECDSA-P256
etcd:
  local:
    dataDir: /var/lib/etcd
    extraArgs:
      - name: cipher-suites
        value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
    imageTag: 3.6.17
imageRepository: images.example.com/k8s
kubernetesVersion: v1.34.3
networking:
  dnsDomain: cluster.local
  podSubnet: 100.64.0.0/14
  serviceSubnet: 10.96.0.0/22
scheduler:
  extraArgs:
    - name: leader-elect-retry-period
      value: 500ms
    - name: profiling
      value: "false"
    - name: tls-cipher-suites
      value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
enableDebugFlagsHandler: false
enableProfilingHandler: false
podPidsLimit: 16384
protectKernelDefaults: true
resolvConf: /etc/slipway/resolv.conf
seccompDefault: true
tlsCipherSuites:
  - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256
  - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clusterCIDR: 100.64.0.0/14
mode: nftables
nodePortAddresses:
  - 0.0.0.0/0
  - ::/0

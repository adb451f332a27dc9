apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
controlPlane:
  localAPIEndpoint:
    advertiseAddress: 192.0.2.10
    bindPort: 6443
discovery:
  file:
    kubeConfigPath: /etc/slipway/discovery.conf
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  ignorePreflightErrors:
    - NumCPU
    - Swap
  imagePullPolicy: Never
  kubeletExtraArgs:
    - name: v
      value: "1"
    - name: fail-swap-on
      value: "false"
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
timeouts:
  controlPlaneComponentHealthCheck: 8m
  discovery: 2m

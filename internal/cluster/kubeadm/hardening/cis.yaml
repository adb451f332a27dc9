# Laid over the defaults with profile: cis.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  extraArgs:
    - {name: service-account-extend-token-expiration, value: "false"}
controllerManager:
  extraArgs:
    - {name: terminated-pod-gc-threshold, value: "1000"}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
protectKernelDefaults: true
seccompDefault: true
podPidsLimit: 16384

# Laid over the defaults of every cluster that is hardened.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  extraArgs:
    - {name: profiling, value: "false"}
  extraVolumes:
    - name: slipway-settings
      hostPath: /etc/slipway/apiserver
      mountPath: /etc/slipway/apiserver
      pathType: DirectoryOrCreate
      readOnly: true
controllerManager:
  extraArgs:
    - {name: profiling, value: "false"}
scheduler:
  extraArgs:
    - {name: profiling, value: "false"}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
enableProfilingHandler: false
enableDebugFlagsHandler: false

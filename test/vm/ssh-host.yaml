apiVersion: slipway/v1
kind: Cluster
metadata: {name: vm}
spec:
  image: [kubernetes:v1.34.3]
  ssh: {port: 2200, pk: /etc/host-test/login}
  skipChecks: [disk]
  kernelModules: [tcp_bbr]
  sysctls: {vm.max_map_count: "262145"}
  hosts: [{roles: [master], ips: [127.0.0.1], names: [metal], nodeIPs: [10.77.9.1]}]
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: ipvs

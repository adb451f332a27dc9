apiVersion: slipway/v1
kind: Cluster
metadata:
  name: vm
spec:
  image: [kubernetes:v1.34.3]
  hosts:
    - roles: [master]
      # Below the guest's 2 CPUs and 4 GiB.
      container: {count: 1, cpus: 1.75, memory: 2Gi}

# One master and two workers, as containers on the local engine:
#   slipway apply -f Clusterfile.example.yaml
# With no base image named, a cluster keeps its version of Kubernetes. A new one
# gets the newest base in the image store, or else the one that is shown below.
# Every field is described in docs/clusterfile.md.
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: demo
spec:
  # image: [kubernetes:v1.37.2]
  hosts:
    - roles: [master]
      container:
        count: 1 # demo-master-1
    - roles: [node]
      container:
        count: 2 # demo-node-1 and demo-node-2
        # cpus: 2
        # memory: 2Gi
        # ports: ["8080:80"] # port 80 of demo-node-1, at 127.0.0.1:8080
        # mounts: ["./data:/data:ro"]
      # labels: {tier: web}

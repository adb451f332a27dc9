# Refused: env must be a list.
apiVersion: sealer.io/v2
kind: Cluster
metadata: {name: mapped}
spec:
  image: kubernetes:v1.34.3
  env: {SITE: north}
  hosts: [{roles: [master], ips: [192.0.2.10]}]

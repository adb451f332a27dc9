# Refused: it asks for machines to be made.
apiVersion: sealer.aliyun.com/v1alpha1
kind: Cluster
metadata: {name: rented}
spec:
  image: kubernetes:v1.34.3
  provider: ALI_CLOUD
  masters: {count: 3, cpu: 2, memory: 4}

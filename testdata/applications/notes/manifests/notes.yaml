apiVersion: v1
kind: Namespace
metadata: {name: notes}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pages, namespace: notes}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notes, namespace: notes}
spec:
  selector: {matchLabels: {app: notes}}
  template:
    metadata: {labels: {app: notes}}
    spec:
      terminationGracePeriodSeconds: 0
      volumes: [{name: pages, persistentVolumeClaim: {claimName: pages}}]
      containers: [{name: notes, image: "cart:2", command: [sleep, "3600"], volumeMounts: [{name: pages, mountPath: /pages}]}]

# A StatefulSet whose volume is retained, and a Deployment with a claim of the default class.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: retained, annotations: {defaultVolumeType: local}}
provisioner: slipway.io/local-path
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Retain
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: retained, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - {name: main, image: "slipway.local/busybox:test", command: [sleep, "86400"], volumeMounts: [{name: data, mountPath: /data}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 0
      volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}]
      containers:
        - {name: main, image: "slipway.local/busybox:test", command: [sleep, "86400"], volumeMounts: [{name: data, mountPath: /data}]}

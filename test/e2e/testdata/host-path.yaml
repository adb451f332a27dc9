# A volume that names no node, and that no pod uses at present.
apiVersion: v1
kind: PersistentVolume
metadata: {name: archive}
spec: {storageClassName: manual, accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: /var/tmp/archive}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: archive}
spec: {storageClassName: manual, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}

apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rows}
spec:
  selector: {matchLabels: {app: rows}}
  template:
    metadata: {labels: {app: rows}}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]}
      containers:
        - name: main
          image: IMAGE
          imagePullPolicy: Never
          command: [sleep, "1000000"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}

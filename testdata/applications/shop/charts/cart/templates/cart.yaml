apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: cart}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      nodeSelector: {tier: shop}
      terminationGracePeriodSeconds: 0
      volumes: [{name: data, persistentVolumeClaim: {claimName: cart}}]
      containers:
        - name: web
          image: cart:{{ .Values.tag }}
          volumeMounts: [{name: data, mountPath: /www}]
          command: [sh, -c, 'echo prices in {{ .Values.currency }} >/www/index.html; exec httpd -f -p 8080 -h /www']
---
apiVersion: v1
kind: Service
metadata: {name: cart}
spec: {selector: {app: cart}, ports: [{port: 80, targetPort: 8080}]}

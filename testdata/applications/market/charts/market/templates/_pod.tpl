{{- /* A pod that serves /www within Pod Security's level restricted. It takes the page's text. */ -}}
{{- define "market.server" -}}
terminationGracePeriodSeconds: 1
securityContext: {runAsNonRoot: true, runAsUser: 1234, fsGroup: 1234, seccompProfile: {type: RuntimeDefault}}
containers:
  - name: server
    image: shop.example/front:1
    command: [sh, -c, "echo {{ . }} >/www/index.html && exec httpd -f -p 8080 -h /www"]
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
    resources: {requests: {cpu: 50m}}
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    volumeMounts: [{name: www, mountPath: /www}]
{{- end }}

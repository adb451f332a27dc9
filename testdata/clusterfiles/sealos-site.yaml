# A template in the dialect of sealos, where an unset variable is empty.
apiVersion: apps.sealos.io/v1beta1
kind: Cluster
metadata: {name: {{ .Values.site }}}
spec:
  image: {{ .Values.images | toJson }}
  ssh:
    user: {{ .Values.login.user | default "root" }}
    passwd: {{ .Values.login.password | default (env "SITE_PASSWORD_THAT_IS_UNSET") }}
  hosts:
{{- range $role, $addresses := .Values.machines }}
    - roles: [{{ $role }}, amd64]
      ips: {{- toYaml $addresses | nindent 8 }}
{{- end }}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
networking: {podSubnet: 10.244.0.0/16}

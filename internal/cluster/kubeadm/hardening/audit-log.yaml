# Where the API server writes what the audit policy selects. The logs take at most about 1 GB.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  extraArgs:
    - {name: audit-log-path, value: /var/log/kubernetes/audit/audit.log}
    - {name: audit-log-maxage, value: "30"}
    - {name: audit-log-maxbackup, value: "9"}
    - {name: audit-log-maxsize, value: "100"}
  extraVolumes:
    - name: slipway-audit-log
      hostPath: /var/log/kubernetes/audit
      mountPath: /var/log/kubernetes/audit
      pathType: DirectoryOrCreate

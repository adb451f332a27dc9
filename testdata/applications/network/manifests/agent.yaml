apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata: {labels: {app: network}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes:
        - {name: network, configMap: {name: network}}
        - {name: cni, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}
      containers:
        - name: agent
          image: shop.example/front:1
          command: [sh, /network/agent.sh]
          env: [{name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          volumeMounts: [{name: network, mountPath: /network}, {name: cni, mountPath: /cni}]

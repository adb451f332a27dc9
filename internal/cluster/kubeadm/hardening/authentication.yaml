kind: AuthenticationConfiguration
anonymous:
  enabled: true
  conditions:
    - path: /healthz
    - path: /livez
    - path: /readyz
    # Where `kubeadm join` finds the CA.
    - path: /api/v1/namespaces/kube-public/configmaps/cluster-info

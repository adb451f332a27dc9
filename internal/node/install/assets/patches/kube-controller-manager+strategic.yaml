# The same time to start as kubeadm allows, but noticed within a second rather than ten.
spec:
  containers:
    - name: kube-controller-manager
      startupProbe:
        initialDelaySeconds: 1
        periodSeconds: 1
        failureThreshold: 250

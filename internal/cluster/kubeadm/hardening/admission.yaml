apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      # A namespace's own labels override these.
      defaults: {enforce: restricted, audit: restricted, warn: restricted}
      exemptions:
        namespaces: [kube-system]

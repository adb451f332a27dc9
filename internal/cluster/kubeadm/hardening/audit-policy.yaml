# Who did what to which object, and never the object itself.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Probes and heartbeats come several times a second, and would push all else out of the log.
  - level: None
    nonResourceURLs: ["/healthz*", "/livez*", "/readyz*"]
  - level: None
    users: [system:apiserver, system:kube-controller-manager, system:kube-scheduler]
    verbs: [get, update]
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: None
    userGroups: [system:nodes]
    verbs: [get, update]
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: Metadata

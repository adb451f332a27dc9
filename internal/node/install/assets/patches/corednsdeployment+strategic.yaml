# With the usual ten seconds between probes, DNS is ready long before anyone notices.
spec:
  template:
    spec:
      containers:
        - name: coredns
          readinessProbe:
            periodSeconds: 1
            failureThreshold: 10

# Traefik's install configuration. A Config with `match: slipway/ingress` can merge into it.
global:
  checkNewVersion: false
  sendAnonymousUsage: false
log:
  level: WARN
ping:
  entryPoint: traefik
entryPoints:
  traefik:
    address: :8080
  web:
    address: :80
    asDefault: true
    transport:
      # A pod that is ending serves on until the load balancer's address has moved.
      lifeCycle:
        requestAcceptGraceTimeout: 5s
  websecure:
    address: :443
    asDefault: true
    http:
      tls: {}
    transport:
      lifeCycle:
        requestAcceptGraceTimeout: 5s
providers:
  kubernetesIngress:
    allowEmptyServices: true
    strictPrefixMatching: true
    ingressEndpoint:
      publishedService: traefik/traefik
  kubernetesGateway:
    statusAddress:
      service:
        namespace: traefik
        name: traefik
  kubernetesCRD:
    allowEmptyServices: true

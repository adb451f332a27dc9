apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  labels: {app.kubernetes.io/managed-by: slipway}
spec:
  controller: traefik.io/ingress-controller
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: traefik
  labels: {app.kubernetes.io/managed-by: slipway}
spec:
  controllerName: traefik.io/gateway-controller
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: traefik
  namespace: traefik
  labels: {app.kubernetes.io/managed-by: slipway}
spec:
  gatewayClassName: traefik
  listeners:
    - name: web
      protocol: HTTP
      port: 80
      allowedRoutes:
        namespaces: {from: All}

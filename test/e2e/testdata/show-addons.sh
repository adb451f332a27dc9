#!/bin/sh
# Prints what may explain a failure of the add-ons.
exec 2>&1
k() { kubectl --request-timeout 10s "$@"; }
k get events --all-namespaces --field-selector type=Warning | tail -n 30
k get services,ingresses,horizontalpodautoscalers --all-namespaces
k get ipaddresspools,servicel2statuses,configurationstates --all-namespaces
k logs --namespace traefik --selector app.kubernetes.io/name=traefik --prefix --tail 10
k logs --namespace metallb-system --selector app=metallb --prefix --tail 10
k logs --namespace kube-system --selector k8s-app=metrics-server --prefix --tail 10

#!/bin/sh
# Installs or updates Traefik. It waits for no pod, since the pod network may come later.
set -eu

# CRDs that another program has brought stay as they are: they may be newer, or of another channel.
foreign=$(kubectl get crd -l 'app.kubernetes.io/managed-by!=slipway' -o name)
for file in upstream/crds/*.yaml; do
	printf '%s\n' "$foreign" | grep -qF "/$(basename "$file" .yaml)" || set -- "$@" -f "$file"
done
kubectl apply --server-side --force-conflicts -f manifests/namespace.yaml "$@"
[ $# = 0 ] || kubectl wait --for=condition=Established --timeout=120s "$@"

# A Service's class cannot be changed.
class=$(kubectl -n traefik get service traefik --ignore-not-found -o 'jsonpath={.kind} {.spec.loadBalancerClass}')
case $BALANCED:$class in
"true:Service "?* | "false:Service ") kubectl -n traefik delete service traefik ;;
esac
kubectl apply -f upstream/rights -f manifests/account.yaml -f manifests/classes.yaml -f manifests/service.yaml
[ "$BALANCED" = true ] || kubectl -n traefik patch service traefik --subresource=status --type=merge --patch-file etc/status.json

# An existing default class keeps its place.
defaults=$(kubectl get ingressclass -o 'jsonpath={.items[*].metadata.annotations.ingressclass\.kubernetes\.io/is-default-class}')
case $defaults in
*true*) ;;
*) kubectl annotate --overwrite ingressclass traefik ingressclass.kubernetes.io/is-default-class=true ;;
esac

# Traefik reads its settings only as it starts, so other settings must make other pods.
kubectl -n traefik create configmap traefik --from-file=etc/traefik.yaml --dry-run=client -o yaml >configmap.yaml
sum=$(sha256sum <etc/traefik.yaml | cut -c1-16)
kubectl patch --local -f manifests/traefik.yaml --type=merge -o yaml \
	-p '{"spec": {"template": {"metadata": {"annotations": {"checksum/settings": "'"$sum"'"}}}}}' >daemonset.yaml
kubectl apply -f configmap.yaml -f daemonset.yaml

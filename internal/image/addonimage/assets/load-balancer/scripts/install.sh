#!/bin/sh
# Installs or updates MetalLB. It waits for no pod, since the pod network may come later.
set -eu

kubectl apply --server-side --force-conflicts -f manifests/namespace.yaml -f upstream/crds
kubectl wait --for=condition=Established --timeout=120s -f upstream/crds

# The speakers watch each other with this key.
key=$(kubectl -n metallb-system get secret memberlist --ignore-not-found -o name)
if [ -z "$key" ]; then
	head -c 32 /dev/urandom | kubectl -n metallb-system create secret generic memberlist --from-file=secretkey=/dev/stdin
fi

# A pool that is no longer wanted goes at once, as MetalLB takes no settings in which two overlap.
kubectl -n metallb-system apply -f manifests/pools.yaml --prune -l app.kubernetes.io/managed-by=slipway \
	--prune-allowlist=metallb.io/v1beta1/IPAddressPool --prune-allowlist=metallb.io/v1beta1/L2Advertisement
# MetalLB never writes a status for these, and Slipway would wait for one.
for advertisement in $(kubectl -n metallb-system get l2advertisements -l app.kubernetes.io/managed-by=slipway -o name); do
	kubectl -n metallb-system patch "$advertisement" --subresource=status --type=merge -p '{"status": {}}'
done

kubectl apply -f upstream/rights -f manifests/metallb.yaml

#!/bin/sh
set -eu
kubectl apply -f manifests
kubectl --namespace kube-system annotate --overwrite configmap coredns notes.example/seen=yes

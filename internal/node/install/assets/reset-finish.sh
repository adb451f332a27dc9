#!/bin/sh
# Removes Slipway's working files, those of the folders "$@" that are empty, and last the inventory.
# A folder in which the user has put something stays.
set -eu
# A run that was killed while it founded etcd may have left that running.
systemctl kill --signal KILL 'slipway-found-*.scope' 2>/dev/null || true
systemctl daemon-reload
systemctl reset-failed containerd.service kubelet.service 'slipway-*' 2>/dev/null || true
cd /run
rm -rf slipway-apps slipway-restart slipway-restart-* slipway-activate.lock slipway-nvidia.lock slipway-kubeadm.pid slipway-discovery.conf slipway-hosts
cd /etc/slipway
rm -rf originals undo joining rejoining kubeadm.yaml kubeadm-join.yaml revision.json withdrawn edited hosts.before-reset patches/etcd-restore+json.json .*.slipway-new
cd /
[ $# -eq 0 ] || rmdir "$@" 2>/dev/null || true
trap '' HUP PIPE TERM
rm /etc/slipway/inventory.json
rmdir /etc/slipway 2>/dev/null || true

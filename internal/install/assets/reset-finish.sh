#!/bin/sh
# Removes Slipway's own folders, the inventory last, and then those of the folders "$@" that are empty.
set -eu
systemctl daemon-reload
systemctl reset-failed containerd.service kubelet.service 'slipway-*' 2>/dev/null || true
rm -rf /opt/slipway /run/slipway-*
find /etc/slipway -mindepth 1 -maxdepth 1 ! -name inventory.json -exec rm -rf {} +
rm -rf /etc/slipway
for folder; do rmdir "$folder" 2>/dev/null || true; done

#!/bin/sh
# Resolves the API's Service through cluster DNS. Run it on a node, in a mount
# namespace of its own.
set -eu
echo 'nameserver 10.96.0.10' >/run/cluster-resolv.conf
mount --bind /run/cluster-resolv.conf /etc/resolv.conf
getent -s dns hosts kubernetes.default.svc.cluster.local.

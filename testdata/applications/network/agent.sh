#!/bin/sh
# A pod network in the manner of flannel's host-gw: a CNI configuration, and a route to each other node.
set -eu
while read -r address pods; do
	if [ "$address" = "$NODE_IP" ]; then
		echo '{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "ptp",
			"ipam": {"type": "host-local", "subnet": "'"$pods"'", "routes": [{"dst": "0.0.0.0/0"}]}}]}' >/cni/10-test.conflist
	else
		busybox ip route replace "$pods" via "$address" proto 99
	fi
done </network/nodes
exec sleep 86400

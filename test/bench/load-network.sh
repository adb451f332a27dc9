#!/bin/sh
# Usage: load-network.sh ADDRESS...
#
# Runs in a container that has no network. Unpacks a node's files from stdin, gives eth0 the addresses, and has slipway-host
# load the routes and the packet rules. Prints what it then still finds missing, and the number of routes to other nodes.
set -eu
tar -C / -x
ip link add eth0 up type veth peer name other-end
ip link set other-end up
for address; do
	case $address in *:*) ip address add "$address" dev eth0 nodad ;; *) ip address add "$address" dev eth0 ;; esac
done
/opt/slipway/bin/slipway-host apply >&2
/opt/slipway/bin/slipway-host check
{ ip -4 route && ip -6 route; } | grep -c ' via '

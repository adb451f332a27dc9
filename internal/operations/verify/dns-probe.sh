#!/bin/sh
# Asks the server $1 for the name $2, up to $3 times. It runs in a mount namespace of its own, where
# it can give the C library another resolver without touching the node's.
set -eu
[ "$(readlink /proc/self/ns/mnt)" != "$(readlink /proc/1/ns/mnt)" ]
mount -t tmpfs slipway /etc
printf 'nameserver %s\noptions timeout:1 attempts:1\n' "$1" >/etc/resolv.conf
tries=$3
until getent -s dns hosts "$2"; do
	tries=$((tries - 1))
	if [ "$tries" -le 0 ]; then
		echo "$1 gives no address for $2" >&2
		exit 1
	fi
	sleep 0.1
done

#!/bin/sh
# Serves the keepalived that keeps the API's floating address.
#   check    fails unless this master's API server is ready
#   release  removes the address, which a keepalived that is killed leaves behind
set -u
PATH=/opt/slipway/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

case ${1:-} in
check)
	# keepalived is the one HTTPS client that every such master has, and that is cheap to start.
	answer=$(keepalived --genhash --use-ssl --server 127.0.0.1 --port 6443 --url /readyz --timeout 2 --verbose 2>&1)
	# 401 is the answer of a live server that admits no anonymous requests.
	case $answer in *'HTTP/1.'?' 200 '* | *'HTTP/1.'?' 401 '*) ;; *) exit 1 ;; esac
	;;
release)
	awk '$2 == "dev" { print $1, $3 }' /etc/slipway/keepalived.conf | while read -r address link; do
		[ -z "$(ip -o address show dev "$link" to "$address" 2>/dev/null)" ] || ip address delete "$address" dev "$link"
	done
	;;
*)
	echo "usage: slipway-floating-ip check|release" >&2
	exit 2
	;;
esac

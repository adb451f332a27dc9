#!/bin/sh
# Runs `kubeadm "$@"`, after ending the one that a killed run may have left at work.
set -eu
PATH=/usr/local/bin:$PATH:/usr/sbin:/sbin:/opt/slipway/bin
pidfile=/run/slipway-kubeadm.pid

if [ -f $pidfile ] && read -r earlier <$pidfile; then
	while [ "$(readlink "/proc/$earlier/exe")" = /usr/local/bin/kubeadm ] && kill -s KILL "$earlier" 2>/dev/null; do
		sleep 0.05
	done
fi

# kubeadm hands its own proxy variables to the control plane.
if [ -f /etc/slipway/proxy.env ]; then
	set -a
	# shellcheck disable=SC1091 # written by Bootstrap
	. /etc/slipway/proxy.env
	set +a
fi

if [ "$1" = join ]; then
	# The discovery file holds the token.
	trap 'rm -f /etc/slipway/discovery.conf' EXIT
	# With its credentials in hand, kubelet has joined, and kubeadm would refuse.
	if [ -f /etc/kubernetes/kubelet.conf ]; then
		rm -f /etc/kubernetes/bootstrap-kubelet.conf
		systemctl restart kubelet.service
		exit
	fi
fi

kubeadm "$@" &
echo $! >$pidfile
wait $!
rm -f $pidfile

#!/bin/sh
# Runs `kubeadm "$@"`, after ending the one that a killed run may have left at work. For a join,
# stdin is the discovery file, which holds a token and is kept no longer than it is needed.
set -eu
PATH=/usr/local/bin:$PATH:/usr/sbin:/sbin:/opt/slipway/bin
pidfile=/run/slipway-kubeadm.pid
discovery=/run/slipway-discovery.conf

exec 8>>$pidfile
until flock -n 8; do
	earlier=$(cat $pidfile)
	[ "$(readlink "/proc/$earlier/exe")" != /usr/local/bin/kubeadm ] || kill -s KILL "$earlier" || true
	sleep 0.05
done

# kubeadm hands its own proxy variables to the control plane.
if [ -f /etc/slipway/proxy.env ]; then
	set -a
	# shellcheck disable=SC1091 # written by Bootstrap
	. /etc/slipway/proxy.env
	set +a
fi

if [ "$1" = join ]; then
	trap 'rm -f $discovery' EXIT
	trap 'exit 1' HUP PIPE TERM
	(umask 077 && cat >$discovery)
	# With its credentials in hand, kubelet has joined, and kubeadm would refuse.
	if [ -f /etc/kubernetes/kubelet.conf ] && [ -f /var/lib/kubelet/config.yaml ]; then
		rm -f /etc/kubernetes/bootstrap-kubelet.conf
		systemctl restart kubelet.service
		exit
	fi
fi

kubeadm "$@" &
echo $! >$pidfile
wait $!

#!/bin/sh
# Runs `kubeadm "$@"`. For a worker's join, stdin is the discovery file, which holds a token and is
# kept no longer than it is needed.
set -eu
PATH=/usr/local/bin:$PATH:/usr/sbin:/sbin:/opt/slipway/bin
pidfile=/run/slipway-kubeadm.pid
discovery=/run/slipway-discovery.conf

# This ends no other kubeadm, since only the driver can tell whose that is. Calls take turns, but
# for a master's join: it waits for etcd, and so for the call that starts the master's kubelet.
if [ "$1" != join ] || [ ! -e /etc/slipway/joining ]; then
	exec 8>>$pidfile
	flock 8
	echo $$ >$pidfile
fi

# kubeadm hands its own proxy variables to the control plane.
if [ -f /etc/slipway/proxy.env ]; then
	set -a
	# shellcheck disable=SC1091 # written by Bootstrap
	. /etc/slipway/proxy.env
	set +a
fi

# A joining master's own API server is not up yet. Only this mount namespace resolves the API's
# name to another master, so no pod ever gets a copy of that.
if [ -n "${SLIPWAY_VIA:-}" ]; then
	[ "$(readlink /proc/self/ns/mnt)" != "$(readlink /proc/1/ns/mnt)" ]
	echo "$SLIPWAY_VIA apiserver.cluster.local" >/run/slipway-hosts
	mount --bind /run/slipway-hosts /etc/hosts
fi

if [ "$1" = join ] && [ ! -e /etc/slipway/joining ]; then
	trap 'rm -f $discovery' EXIT
	trap 'trap "" HUP PIPE TERM; exit 1' HUP PIPE TERM
	(umask 077 && cat >$discovery)
	if [ -f /etc/kubernetes/kubelet.conf ]; then
		# kubelet writes this file before it has been given the certificate that the file names.
		certificate=$(sed -n 's/^ *client-certificate: *//p' /etc/kubernetes/kubelet.conf)
		if [ ! -s "${certificate:-/etc/kubernetes/kubelet.conf}" ]; then
			systemctl stop kubelet.service
			rm /etc/kubernetes/kubelet.conf
		# With its credentials in hand, kubelet has joined, and kubeadm would refuse.
		elif [ -f /var/lib/kubelet/config.yaml ]; then
			rm -f /etc/kubernetes/bootstrap-kubelet.conf
			systemctl restart kubelet.service
			exit
		fi
	fi
	# kubelet rotates its certificate only if this is a link.
	current=/var/lib/kubelet/pki/kubelet-client-current.pem first=/var/lib/kubelet/pki/kubelet-client-first.pem
	[ -s $current ] || [ ! -s $first ] || ln -sfn $first $current
fi

# Without systemctl, kubeadm leaves kubelet running.
[ -z "${SLIPWAY_LEAVE_KUBELET:-}" ] || PATH=/usr/local/bin

start() {
	kubeadm "$@" &
	pids="$pids $!"
}
pids='' status=0
start "$@"
# That call gives admin.conf its rights, which two at once would quarrel over.
for phase in ${SLIPWAY_BESIDE:-}; do
	start init phase "$phase" all --config "$3" --kubeconfig /etc/kubernetes/super-admin.conf
done
for pid in $pids; do wait "$pid" || status=$?; done
exit "$status"

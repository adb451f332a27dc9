#!/bin/sh
# Prints "now|next BASE64 PATH" for the static pods and kubelet's files: as they are, and as `kubeadm
# "$@"` makes them from the configuration on stdin. It runs in a mount namespace of its own, where
# kubeadm writes to memory, so the node stays as it is. Without arguments, it prints only the first.
set -eu
[ "$(readlink /proc/self/ns/mnt)" != "$(readlink /proc/1/ns/mnt)" ]
pods=/etc/kubernetes/manifests
kubelet=/var/lib/kubelet

show() {
	for file in $pods/etcd.yaml $pods/kube-apiserver.yaml $pods/kube-controller-manager.yaml $pods/kube-scheduler.yaml \
		/etc/slipway/withdrawn/*.yaml $kubelet/config.yaml $kubelet/instance-config.yaml $kubelet/kubeadm-flags.env; do
		[ ! -s "$file" ] || echo "$1 $(base64 -w0 <"$file") $file"
	done
}

show now
[ $# -gt 0 ] || exit 0
mount -t tmpfs slipway $pods
mount -t tmpfs slipway $kubelet
# kubeadm takes a worker's CA, which has no key, for an external one, and wants a master's files with it.
if [ -d /etc/kubernetes/pki ] && [ ! -e /etc/kubernetes/pki/ca.key ]; then
	mount -t tmpfs slipway /etc/kubernetes/pki
fi
cat >$pods/.config

# kubeadm hands its own proxy variables to the control plane.
if [ -f /etc/slipway/proxy.env ]; then
	set -a
	# shellcheck disable=SC1091 # written by Bootstrap
	. /etc/slipway/proxy.env
	set +a
fi
# Without systemctl, kubeadm leaves kubelet running.
env PATH=/usr/local/bin /usr/local/bin/kubeadm "$@" --config $pods/.config >&2
show next

#!/bin/sh
# Ends all that runs for Kubernetes on this node. $1 is kube-proxy's image, if it is known.
set -u
PATH=/usr/local/bin:$PATH
image=$1
# shellcheck disable=SC2317 # undo_proxy calls it
in_proxy_image() {
	timeout 60 ctr -n k8s.io run --rm --privileged --net-host ${modules:+--mount "type=bind,src=$modules,dst=$modules,options=rbind:ro"} \
		"$image" "slipway-cleanup-$$" "$@"
}

for unit in slipway-keepalived.service slipway-snapshot.timer slipway-snapshot.service slipway-host.timer slipway-host.service \
	kubelet.service slipway-haproxy.service slipway-registry.service containerd.service; do
	systemctl disable --quiet --no-reload $unit 2>/dev/null
	[ $unit = containerd.service ] || systemctl stop $unit 2>/dev/null
done
# The node is being wiped, so pods get no time to finish.
systemctl kill --signal KILL kubepods.slice 2>/dev/null
# On cgroup v1 a runc that was killed can leave a pod frozen, which no signal then reaches.
find /sys/fs/cgroup/freezer/kubepods.slice -name freezer.state 2>/dev/null | while read -r state; do
	echo THAWED >"$state"
done

if [ -n "$image" ] && [ -S /run/containerd/containerd.sock ]; then undo_proxy; fi

# Once the user has changed root's kubeconfig, it may hold more than this cluster.
if [ -f /etc/kubernetes/admin.conf ] && [ "$(cat /root/.kube/config 2>/dev/null)" = "$(cat /etc/kubernetes/admin.conf)" ]; then
	rm /root/.kube/config
fi

# This vouches for the rest of a master's CA, so it goes first.
rm -f /etc/kubernetes/pki/ca.crt

systemctl stop containerd.service kubepods.slice 2>/dev/null
exit 0

#!/bin/sh
# Takes this node out of its cluster, and keeps its programs, images and volumes: ends kubelet and
# all pods, and then removes the paths "$@", in order.
set -eu
grace=15

systemctl stop kubelet.service 2>/dev/null || ! systemctl -q is-active kubelet.service
pods=$(systemctl show -p ControlGroup --value kubepods.slice)

# signal SIGNAL PATTERN signals the pods' processes whose program matches, and fails if there are none.
signal() {
	[ -n "$pods" ] || return 1
	found=1
	for entry in $(grep -lsF ":$pods/" /proc/[0-9]*/cgroup || true); do
		process=${entry%/cgroup}
		# A process that has ended has no program.
		program=$(readlink "$process/exe") || continue
		# shellcheck disable=SC2254 # a pattern
		case ${program##*/} in $2) found=0 && { kill -s "$1" "${process#/proc/}" 2>/dev/null || true; } ;; esac
	done
	return $found
}

# One that a killed run left at work would write its files again.
for process in /proc/[0-9]*; do
	# shellcheck disable=SC3013 # every shell in use has -ef
	if [ "$process/exe" -ef /usr/local/bin/kubeadm ]; then kill -s KILL "${process#/proc/}" 2>/dev/null || true; fi
done

# Other pods may have data in volumes, which stay, so those get time to finish.
for program in 'kube-*' coredns; do signal KILL "$program" || true; done
signal TERM '*' || true
force=$(($(date +%s) + grace))
while signal 0 '*'; do
	# On cgroup v1 a runc that was killed can leave a pod frozen, which no signal then reaches.
	find "/sys/fs/cgroup/freezer$pods" -name freezer.state 2>/dev/null | while read -r state; do
		{ echo THAWED >"$state"; } 2>/dev/null || true
	done
	if [ "$(date +%s)" -ge $((force + 60)) ]; then
		echo "some pods do not end: restart the machine, and restore again" >&2
		exit 1
	elif [ "$(date +%s)" -ge $force ]; then
		signal KILL '*' || true
	fi
	sleep 0.2
done

# Once the user has changed root's kubeconfig, it may hold more than this cluster.
if [ -f /etc/kubernetes/admin.conf ] && [ "$(cat /root/.kube/config 2>/dev/null)" = "$(cat /etc/kubernetes/admin.conf)" ]; then
	rm /root/.kube/config
fi
rm -rf -- "$@"

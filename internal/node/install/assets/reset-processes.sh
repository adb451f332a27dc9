#!/bin/sh
# Kills the cluster's processes: pods, kubeadm, and all in the units that match the further
# arguments. If $1 is "check", it fails unless they have all ended.
# They are known by their cgroup or by their program's inode, which no link or mount disguises.
set -uf
verb=$1
shift
# In a container without a cgroup namespace, the node's cgroups lie below those of the engine.
root=$(sed -n 's,^[0-9]*:\(name=systemd\)\{0\,1\}:\(.*\)/init\.scope$,\2,p' /proc/1/cgroup | head -n 1)
units=$(printf '|%s' "$@" | sed -e 's/\./[.]/g' -e 's,\*,[^/]*,g')

members() {
	set +f
	# Only slices may lie above a unit: one that is deeper belongs to somebody's container.
	grep -sHE '^[0-9]+:(name=systemd)?:' /proc/[0-9]*/cgroup | ROOT=$root awk -v units="$units" '
		BEGIN { ours = "^(/[^/]*[.]slice)*/([^/]*kubepods[.]slice" units ")(/|$)" }
		{ process = $0; sub(/.cgroup:.*/, "", process); sub(/^[^:]*:[^:]*:[^:]*:/, "") }
		index($0, ENVIRON["ROOT"] "/") == 1 && substr($0, length(ENVIRON["ROOT"]) + 1) ~ ours { print process }'
	for process in /proc/[0-9]*; do
		for program in kubeadm kubelet containerd containerd-shim-runc-v2; do
			# shellcheck disable=SC3013 # every shell in use has -ef
			if [ "$process/exe" -ef /usr/local/bin/$program ]; then echo "$process"; fi
		done
	done
	set -f
}

# One that has ended, and only waits for its parent, does not count.
living() {
	members | sort -u | while read -r process; do
		if grep -qs '^State:[[:space:]]*[^ZX[:space:]]' "$process/status"; then echo "${process##*/}"; fi
	done
}

patience=5
[ "$verb" != check ] || patience=30
deadline=$(($(date +%s) + patience))
while left=$(living) && [ -n "$left" ]; do
	if [ "$(date +%s)" -ge $deadline ]; then
		[ "$verb" = check ] || exit 0
		echo "these processes of the cluster do not end; restart the machine, and run this again:" >&2
		for pid in $left; do echo "$(cat "/proc/$pid/comm") (pid $pid)" >&2; done
		exit 1
	fi
	for pid in $left; do kill -s KILL "$pid" 2>/dev/null; done
	sleep 0.1
done
exit 0

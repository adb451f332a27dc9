#!/usr/bin/env bash
# lab-init.sh NAME RUN_DIR DATA_DIR GROUP_ID PROGRAMS is the first process in the
# lab's own network, mount and PID namespaces. When it ends, the kernel ends every
# container and drops every mount and interface, so nothing stale outlives it.
# PROGRAMS is empty, or the PATH of a newer engine than the machine's.
set -euo pipefail

name=$1 run=$2 data=$3 group=$4 programs=$5

ip link set lo up

# Keep apart from the settings and sockets of an engine that the machine runs.
for private in /etc/docker /run/docker /run/containerd; do
	mkdir -p $private
	mount -t tmpfs -o mode=755 tmpfs $private
done

# dockerd raises these limits for the whole machine when it finds them low.
for limit in root_maxkeys root_maxbytes; do
	[[ -e /proc/sys/kernel/keys/$limit ]] || continue
	echo 25000000 >/run/docker/$limit
	mount --bind /run/docker/$limit /proc/sys/kernel/keys/$limit
done

options=()
if [[ -n $programs ]]; then
	PATH=$programs:$PATH
	options=(--feature containerd-snapshotter=true)
elif [[ $(dockerd --help) == *--oom-score-adjust* ]]; then
	# Old engines ask for a negative OOM score, which not every root may set.
	options=(--oom-score-adjust 0)
fi

# The cgroup parent is relative, to keep containers under the caller's limits.
# The machine's systemd cannot manage cgroups for another PID namespace.
dockerd --host "unix://$run/docker.sock" --group "$group" \
	--data-root "$data" --exec-root /run/docker --pidfile /run/docker/docker.pid \
	--cgroup-parent "slipway-lab-$name" --exec-opt native.cgroupdriver=cgroupfs \
	"${options[@]}" &
dockerd=$!

trap 'kill "$dockerd"; wait "$dockerd"' TERM
wait "$dockerd"

#!/bin/sh
# The entrypoint of a container node: makes the container fit for systemd and kubelet, and keeps
# both away from the settings of the machine that runs it. $1 is printed once systemd is up.
set -eu
ready=$1
private=/run/slipway-boot
mkdir -p "$private" /run/systemd/system/multi-user.target.wants

# kubelet needs shared mounts for volumes.
mount --make-rshared /

# Without full privileges the engine mounts cgroups read-only. They are this node's own.
while read -r _ point type _; do
	case $type in cgroup | cgroup2) mount -o remount,bind,rw "$point" ;; esac
done </proc/mounts

# On cgroup v1 runc freezes a pod for a moment as it starts it. If runc is killed just then, the pod
# stays frozen, and the engine can neither stop nor remove this node. runc manages without a
# freezer; the empty mount keeps systemd from bringing it back.
if grep -q ' /sys/fs/cgroup/freezer cgroup ' /proc/mounts; then
	umount /sys/fs/cgroup/freezer
	mount -t tmpfs -o ro none /sys/fs/cgroup/freezer
fi

# Only the network's settings belong to this node. kubelet insists on writing six others, so it
# gets plain files in their place.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
mount -o remount,bind,ro /proc/sys
for key in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
	kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
	[ -e "/proc/sys/$key" ] || continue
	cat "/proc/sys/$key" >"$private/${key##*/}"
	mount --bind "$private/${key##*/}" "/proc/sys/$key"
done
mount -o remount,bind,ro /sys

command -v systemctl >/dev/null || { echo "this image has no systemd" >&2 && exit 1; }
systemctl --root=/ --runtime --force --quiet mask systemd-udevd.service systemd-udev-trigger.service systemd-binfmt.service \
	proc-sys-fs-binfmt_misc.automount systemd-modules-load.service systemd-sysctl.service \
	systemd-timesyncd.service systemd-random-seed.service systemd-pstore.service \
	systemd-journald-audit.socket systemd-logind.service getty.target console-getty.service \
	dev-hugepages.mount sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount \
	sys-fs-fuse-connections.mount fstrim.timer e2scrub_all.timer e2scrub_reap.service \
	apt-daily.timer apt-daily-upgrade.timer

# On a sealed network a node still needs a default route, or it cannot reach a Service. The neighbour
# that this names does not exist, even if the engine has given its machine the gateway's address.
for gateway in ${SLIPWAY_DEAD_END:-} ${SLIPWAY_DEAD_END6:-}; do
	ip neighbour replace "$gateway" lladdr 02:00:00:00:00:01 dev eth0
	ip route replace default via "$gateway" dev eth0
done

# The kernel's log is the machine's, not this node's.
mkdir -p /run/systemd/journald.conf.d
printf '[Journal]\nReadKMsg=no\n' >/run/systemd/journald.conf.d/slipway.conf

# /var is this node's own volume, so the marker is absent exactly on its first boot.
if [ ! -e /var/lib/slipway-node-id ]; then
	if [ -f /opt/slipway-frozen/var.tar ]; then
		tar -C /var --xattrs --xattrs-include='*' --numeric-owner -xpf /opt/slipway-frozen/var.tar
	fi
	cat /proc/sys/kernel/random/uuid >/var/lib/slipway-node-id.new
	tr -d - </var/lib/slipway-node-id.new >/etc/machine-id
	mv /var/lib/slipway-node-id.new /var/lib/slipway-node-id
fi

# Kubernetes tells nodes apart by the hardware's UUID, which containers share.
if [ -e /sys/devices/virtual/dmi/id/product_uuid ]; then
	mount --bind -o ro /var/lib/slipway-node-id /sys/devices/virtual/dmi/id/product_uuid
fi

# On cgroup v1 systemd deletes the pods' folders in the devices hierarchy while no unit there needs it.
# kubelet may be making one just then, and would put that pod off for up to 15 seconds. This unit
# needs it; it never runs, and stays loaded because the next one names it.
printf '[Slice]\nDevicePolicy=closed\n' >/run/systemd/system/kubepods-devices.slice

# On cgroup v2 a command that enters before systemd has left the root cgroup stops it from
# delegating controllers, so readiness is announced on the console rather than asked for.
cat >/run/systemd/system/slipway-booted.service <<UNIT
[Unit]
Description=Announce that the node is up
After=multi-user.target kubepods-devices.slice
[Service]
Type=oneshot
ExecStart=/bin/echo $ready
StandardOutput=file:/dev/console
UNIT
ln -sf ../slipway-booted.service /run/systemd/system/multi-user.target.wants/

# On cgroup v1 Podman ignores the request for a cgroup namespace, and kubelet then misses its cgroups.
set --
! grep -qv ':/$' /proc/self/cgroup || set -- unshare --cgroup

# systemd tracks its units in cgroup v2 even beside v1. On a machine that has only v1, all nodes
# would then share the root of v2, which is the one cgroup without events.
only_v1=''
mkdir -p "$private/v2"
if ! grep -q ' cgroup2 ' /proc/mounts && "$@" mount -t cgroup2 none "$private/v2" 2>/dev/null; then
	[ -e "$private/v2/cgroup.events" ] || only_v1=systemd.legacy_systemd_cgroup_controller=1
	umount "$private/v2"
fi

for init in /lib/systemd/systemd /usr/lib/systemd/systemd; do
	[ -x "$init" ] && exec "$@" "$init" --unit=multi-user.target $only_v1
done
echo "this image has no systemd" >&2
exit 1

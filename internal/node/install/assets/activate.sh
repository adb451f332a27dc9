#!/bin/sh
# Brings the units "$@" up on their current files. A marker written with a changed file asks for
# a restart, and outlives a run that is killed before it gets here.
set -eu
markers=/run/slipway-restart
# That run's own copy of this script may still be at work.
exec 8>/run/slipway-activate.lock
flock 8
# A file that was renamed into place has the label of its staging name.
if [ -e /sys/fs/selinux/enforce ] && command -v restorecon >/dev/null; then
	restorecon -iRF /usr/local/bin /opt/slipway /opt/cni /etc/slipway /etc/containerd /etc/docker /etc/cni /etc/systemd/system \
		/etc/firewalld/policies -e /etc/slipway/originals
fi
if [ -e $markers/firewall ]; then
	/opt/slipway/bin/slipway-firewall apply
	rm $markers/firewall
fi
if [ -e $markers/systemd ]; then
	systemctl enable --quiet --no-reload containerd.service kubelet.service \
		slipway-haproxy.service slipway-host.service slipway-host.timer slipway-snapshot.timer "$@"
	systemctl daemon-reload
	rm $markers/systemd
fi
if [ -e $markers/floating-ip ]; then
	! systemctl -q is-active slipway-keepalived.service || systemctl reload slipway-keepalived.service
	rm $markers/floating-ip
fi
run() {
	systemctl "$1" "$2" && return
	journalctl --no-pager --output cat --lines 15 --unit "$2" >&2 || true
	systemctl show --value -p DropInPaths "$2" | sed -n "s|^/|$2 has these drop-ins: /|p" >&2
	exit 1
}
later=''
for unit; do
	if [ -e "$markers/$unit" ]; then
		for earlier in $later; do run start "$earlier"; done
		later=''
		run restart "$unit"
		rm -f "$markers/$unit"
	else
		later="$later $unit"
	fi
done
# To start even a kubelet that runs would repeat slipway-host, which it wants.
# shellcheck disable=SC2086 # a list of names
[ -z "$later" ] || [ "$(systemctl is-active $later)" != "$(printf 'active\n%.0s' $later)" ] || later=''
# One call for all is much quicker, but does not say which failed.
# shellcheck disable=SC2086 # a list of names
[ -z "$later" ] || systemctl start $later 2>/dev/null || for unit in $later; do run start "$unit"; done
# The rest are for units that do not run here yet.
rm -rf $markers

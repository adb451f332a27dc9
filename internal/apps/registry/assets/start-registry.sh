#!/bin/sh
# Restarts the registry, and waits until it gives out the image $2 at the address $1. Without an
# image it waits until something listens there.
set -eu
address=$1 image=${2-}
dir=/var/lib/slipway/registry
pki=/etc/kubernetes/pki
unit=slipway-registry.service

answers() {
	if [ -n "$image" ]; then
		NO_PROXY='*' timeout 10 /usr/local/bin/ctr content fetch-object --tlscacert $pki/ca.crt \
			--tlscert $pki/apiserver-kubelet-client.crt --tlskey $pki/apiserver-kubelet-client.key "$address/$image" >/dev/null
	else
		ss -Hltn src "$address" | grep -q .
	fi
}

rm -f $dir/started
# The registry is not root, and the parent may be a mount point that someone else has made.
chmod a+x ${dir%/*}
# A file that was renamed into place has the label of its staging name.
if [ -e /sys/fs/selinux/enforce ] && command -v restorecon >/dev/null; then
	restorecon -F /etc/systemd/system/$unit
fi
systemctl enable --quiet --no-reload $unit
systemctl daemon-reload
systemctl restart $unit || true
deadline=$(($(date +%s) + 60))
until said=$(answers 2>&1); do
	if [ "$(date +%s)" -ge $deadline ]; then
		journalctl --no-pager --output cat --lines 8 --unit $unit >&2
		echo "the registry does not answer at $address: $(echo "$said" | tail -n 1)" >&2
		exit 1
	fi
	sleep 0.2
done
stat -c '%n %i %s %Y' $dir/config.yml $dir/tls.crt $dir/tls.key /etc/systemd/system/$unit /opt/slipway/bin/registry >$dir/started

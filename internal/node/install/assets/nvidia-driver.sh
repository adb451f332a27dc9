#!/bin/sh
# `nvidia-driver install FLAG...` runs NVIDIA's installer, which is on stdin.
# `nvidia-driver remove` takes away the driver that this installed, and no other.
set -eu
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# Holds "begun", and then the checksum of our driver's uninstaller.
note=/etc/slipway/undo/nvidia-driver
work=/var/lib/slipway/nvidia-installer
mode=$1
shift
[ "$mode" = install ] || [ -f $note ] || exit 0

# A killed run's installer may still be at work.
exec 8>/run/slipway-nvidia.lock
flock 8

uninstaller() { ! program=$(command -v nvidia-uninstall) || sha256sum <"$program"; }
before=$(uninstaller)

if [ "$mode" = remove ]; then
	if [ -n "$before" ] && grep -qsxF -e begun -e "$before" $note; then
		[ ! -e /run/systemd/container ] || set -- --skip-module-unload
		nvidia-uninstall --silent "$@" 8>&-
	fi
	rm -f $note
	exit
fi

rm -rf $work
mkdir -p $work ${note%/*}
trap 'rm -rf $work' EXIT
cat >$work/driver.run
[ -f $note ] || echo begun >$note
# With DKMS, the module is built again for each new kernel.
[ $# -gt 0 ] || ! command -v dkms >/dev/null || set -- --dkms
# /tmp is often too small for it, or forbids programs.
if ! TMPDIR=$work sh $work/driver.run --silent "$@" </dev/null >$work/output 2>&1 8>&-; then
	# If it has changed nothing, a driver that is here now or later is not ours.
	if [ "$(uninstaller)" != "$before" ]; then
		uninstaller >$note
	elif grep -qx begun $note; then
		rm $note
	fi
	grep . $work/output | tail -n 12 >&2
	echo "NVIDIA's installer failed; /var/log/nvidia-installer.log has more. It needs the headers of kernel $(uname -r)," \
		"a C compiler and make, nouveau not loaded, and Secure Boot off. Fix that, or install a driver yourself." >&2
	exit 1
fi
uninstaller >$note
if ! timeout 60 nvidia-smi -L >&2; then
	echo "The driver is installed, but nvidia-smi finds no GPU: check that this driver supports it, or reboot the node." >&2
	exit 1
fi

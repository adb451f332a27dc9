# shellcheck shell=bash
# The Debian release and packages that nodes are made of, for recipes.
source "$HACK/lib/apt.sh"

# shellcheck disable=SC2034 # used by the recipes
NODE_PACKAGES=(systemd systemd-sysv dbus iproute2 procps ca-certificates)
DEBIAN_RELEASE=bookworm

need mmdebstrap /usr/share/keyrings/debian-archive-keyring.gpg=debian-archive-keyring

# debian_root_tar [OPTION...] prints a tar of a minimal Debian root that has no
# documentation, package lists or trace of this machine.
debian_root_tar() {
	# shellcheck disable=SC2016 # mmdebstrap gives each hook the root as $1
	as_root mmdebstrap --quiet --mode=root --variant=minbase --format=tar \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		--dpkgopt='path-include=/usr/share/doc/*/copyright' \
		--dpkgopt='path-exclude=/usr/share/info/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=/usr/share/man/*' \
		"$@" \
		--customize-hook='cd "$1" && rm -f etc/hostname etc/resolv.conf var/lib/dbus/machine-id' \
		--customize-hook=': >"$1/etc/machine-id"' \
		"$DEBIAN_RELEASE" -
}

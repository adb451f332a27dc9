# shellcheck shell=bash
# Installs what this machine lacks.

# need WHAT[=PACKAGE]... installs the package of each command or absolute path
# that is missing. The package defaults to the command's name.
need() {
	local wanted what missing=()
	for wanted; do
		what=${wanted%%=*}
		[[ $what == /* && -e $what ]] || PATH=$PATH:/usr/sbin:/sbin have "$what" || missing+=("${wanted#*=}")
	done
	((${#missing[@]} > 0)) || return 0
	have apt-get || die "install these (the names are Debian's) and try again: ${missing[*]}"
	locked apt apt_install "${missing[@]}" </dev/null >&2
}

apt_install() {
	say "Installing $*"
	# One broken source of the machine's must not stop an install from the others.
	as_root apt-get -qq update || say "Some package lists could not be updated; trying with the rest"
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" >/dev/null
}

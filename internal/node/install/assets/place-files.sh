#!/bin/sh
# Installs files that are on the node already, each given as COPY PATH MODE. None appears until all
# are safely on the disk; then each replaces its predecessor atomically.
set -eu
each() {
	action=$1
	shift
	while [ $# -gt 0 ]; do
		copy=$1 path=$2 mode=$3 staged=${2%/*}/.${2##*/}.slipway-new
		"$action"
		shift 3
	done
}
stage() {
	[ ! -d "$path" ] || { echo "$path is a folder" >&2 && exit 1; }
	[ -d "${path%/*}" ] || mkdir -p "${path%/*}"
	if [ -e "$staged" ] || [ -L "$staged" ]; then rm -f "$staged"; fi
	# Only the first use of a copy may share its mode.
	if [ "$(stat -c %h "$copy")" != 1 ] || ! ln "$copy" "$staged" 2>/dev/null; then
		cp "$copy" "$staged"
	fi
	chmod "$mode" "$staged"
}
print_staged() { printf '%s\0' "$staged"; }
put_in_place() { mv -f "$staged" "$path"; }
print_folder() { printf '%s\0' "${path%/*}"; }

umask 022
each stage "$@"
each print_staged "$@" | xargs -0r sync
each put_in_place "$@"
each print_folder "$@" | xargs -0r sync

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
	mkdir -p "${path%/*}"
	rm -f "$staged"
	# Only the first use of a copy may share its mode.
	if [ "$(stat -c %h "$copy")" != 1 ] || ! ln "$copy" "$staged" 2>/dev/null; then
		cp "$copy" "$staged"
	fi
	chmod "$mode" "$staged"
}
flush() { sync "$staged"; }
put_in_place() { mv -f "$staged" "$path"; }
flush_folder() { sync "${path%/*}"; }

umask 022
for action in stage flush put_in_place flush_folder; do each "$action" "$@"; done

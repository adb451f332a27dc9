#!/bin/sh
# Removes each further path, and puts back the original that the folder $1 has of it, if any.
set -eu
store=$1
shift
for path; do
	rm -f "${path%/*}/.${path##*/}.slipway-new"
	if [ -e "$store$path" ] || [ -L "$store$path" ]; then
		mkdir -p "${path%/*}"
		# The copy stays, so that this can be repeated.
		cp -a --remove-destination "$store$path" "$path"
	else
		rm -f "$path"
		# A registry's empty folder would hide certs.d/_default from containerd.
		case $path in */containerd/certs.d/*/*) rmdir "${path%/*}" 2>/dev/null || true ;; esac
	fi
done

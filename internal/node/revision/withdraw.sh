#!/bin/sh
# Moves the manifests "$@" into the folder $1, unless that has an earlier copy, which it keeps.
set -eu
store=$1
shift
mkdir -p "${store%/*}"
(umask 077 && mkdir -p "$store")
for manifest; do
	if [ -e "$store/${manifest##*/}" ] || [ ! -e "$manifest" ]; then
		rm -f "$manifest"
	else
		mv "$manifest" "$store/"
	fi
done

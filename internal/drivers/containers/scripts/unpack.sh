#!/bin/sh
# Unpacks the archive on stdin, which holds each of the files "$@" under a staging name beside
# its place, and then renames them in order.
set -eu
umask 022
tar -C / -xpmf - --no-same-owner
for path; do
	set -- "$@" "${path%/*}/.${path##*/}.slipway-new"
	shift
done
# This also fails if the stream ended early.
sync "$@"
for staged; do
	name=${staged##*/.}
	mv -fT "$staged" "${staged%/*}/${name%.slipway-new}"
done

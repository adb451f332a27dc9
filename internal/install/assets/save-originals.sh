#!/bin/sh
# Keeps a copy, under the folder $1, of each further path, which is about to be replaced.
set -eu
store=$1
shift
for path; do
	# A copy from an interrupted run is the original; the path may be ours by now.
	[ ! -e "$store$path" ] && [ ! -L "$store$path" ] || continue
	mkdir -p "$store${path%/*}"
	cp -a "$path" "$store$path.partial"
	mv "$store$path.partial" "$store$path"
done
chmod 700 "$store"

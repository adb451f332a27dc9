#!/bin/sh
# Keeps a copy, under the folder $1, of each further path, which is about to be replaced or set aside.
# The inventory does not list it yet, so it is still the user's, whatever an earlier run has copied.
set -eu
store=$1
shift
for path; do
	mkdir -p "$store${path%/*}"
	cp -a --remove-destination "$path" "$store$path.partial"
	mv -f "$store$path.partial" "$store$path"
done
chmod 700 "$store"

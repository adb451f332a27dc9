#!/bin/sh
# Prints what is in the folder $1, and those of the further paths that exist: again with a slash if
# they hold anything. Each ends with a NUL.
set -eu
folder=$1
shift
[ ! -d "$folder" ] || find -H "$folder" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name '.slipway-*' -print0
for path; do
	[ -e "$path" ] || continue
	printf '%s\0' "$path"
	[ -n "$(find -H "$path" -maxdepth 0 -empty)" ] || printf '%s/\0' "$path"
done

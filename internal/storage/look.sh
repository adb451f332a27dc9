#!/bin/sh
# Prints what is in the folder $1, and those of the further paths that exist. Each ends with a NUL.
set -eu
folder=$1
shift
[ ! -d "$folder" ] || find -H "$folder" -mindepth 1 -maxdepth 1 ! -name lost+found -print0
for path; do
	[ ! -e "$path" ] || printf '%s\0' "$path"
done

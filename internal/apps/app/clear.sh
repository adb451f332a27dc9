#!/bin/sh
# Makes $1 an empty folder, once any program that a killed run left at work has ended.
set -eu
mkdir -p "${1%/*}"
chmod 700 "${1%/*}"
exec 8<"${1%/*}"
flock 8
# The kernel lists a mount by its real path.
if FOLDER=$(readlink -m "$1") awk '{ gsub(/\\040/, " ", $5) } index($5 "/", ENVIRON["FOLDER"] "/") == 1 { found = 1 } END { exit !found }' /proc/self/mountinfo; then
	echo "something is mounted in $1: unmount it" >&2
	exit 1
fi
rm -rf "$1" "$1.ran"
mkdir "$1"

#!/bin/sh
# Moves all that is in etcd's data folder $1 into a new folder there, whose name ends in $2, and prints that.
set -eu
umask 077
mkdir -p "$1"
aside=$1/set-aside-$2
for entry in "$1"/*; do
	case ${entry##*/} in lost+found | set-aside-*) continue ;; esac
	[ -e "$entry" ] || continue
	mkdir -p "$aside"
	mv "$entry" "$aside/"
done
sync "$1"
[ ! -d "$aside" ] || echo "$aside"

#!/bin/sh
# Ends the processes that carry the environment entry $1: a cancelled command and its children.
for signal in TERM KILL; do
	found=$(grep -lzxF -- "$1" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3)
	[ -n "$found" ] || exit 0
	# shellcheck disable=SC2086 # a list of process ids
	kill -s "$signal" $found 2>/dev/null
	sleep 0.2
done

#!/bin/sh
# Keeps this session's pipes open for the terminal.sh whose process is $1. The redirection is in a
# subshell because some shells would apply it to themselves for a moment.
printf '%s:%s;' "$0" $$
while [ -d "/proc/$1" ]; do
	# shellcheck disable=SC2217 # sleep must not hold the pipes once this shell is ended
	(exec sleep 1 </dev/null >/dev/null 2>&1)
done

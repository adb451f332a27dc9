#!/bin/sh
# Marks where the output starts, reads a command from the first line of stdin and runs it.
# It stays as the command's parent, so that stop.sh finds the tag $0 whatever the command does.
export LC_ALL=C SLIPWAY_COMMAND="$0"
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
umask 022
cd / || exit
printf '%s:ready;' "$0"
printf '%s:ready;' "$0" >&2
IFS= read -r words || exit
eval "set -- $(printf %b "$words")"
# This shell's own remarks, such as "Killed", are not the command's output.
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
exit $?

#!/bin/sh
# Marks where the output starts, reads a command from the first line of stdin and runs it.
# It stays as the command's parent, so that stop.sh finds the tag $0 whatever the command does.
export LC_ALL=C SLIPWAY_COMMAND="$0"
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
# No shell below this one is to read a start-up file. bash reads ~/.bashrc if it takes itself for the
# first shell of a remote login, which it does when SHLVL is low and it sees SSH_CLIENT or a socket.
unset BASH_ENV ENV SSH_CLIENT SSH2_CLIENT
export SHLVL=2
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

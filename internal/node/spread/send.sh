#!/bin/sh
# Sends the ticket on stdin, and then the file $3, to port $2 of the address $1. A POSIX shell cannot
# open a connection; bash can.
# shellcheck disable=SC2016 # for bash to expand
set -eu
# A connection has no time limit of its own, and a firewall may leave it unanswered.
timeout 5 bash --norc -p -c ': <>"/dev/tcp/$0/$1"' "$1" "$2" || { echo "$1 does not answer at port $2" >&2 && exit 1; }
answer=$(bash --norc -p -ec 'exec 3<>"/dev/tcp/$0/$1"; cat - "$2" >&3; head -n 1 <&3' "$@")
[ "$answer" = kept ] || { echo "$1 has not kept the file" >&2 && exit 1; }

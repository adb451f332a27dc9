#!/bin/sh
# Runs "$@" with this session's terminal as its controlling one, as sudo's requiretty demands, but
# on the pipes of another session, where pipes.sh waits: a terminal would mix and alter the streams.
printf '%s:%s;' "$0" $$
read -r peer || exit
("$@" <"/proc/$peer/fd/0" >"/proc/$peer/fd/1" 2>"/proc/$peer/fd/2")
status=$?
kill "$peer"
exit $status

#!/bin/sh
# Holds the node's lock for $1 while heartbeats arrive on stdin. Prints "locked" and then answers
# each heartbeat, or prints "held" and the other holder.
lock=/run/slipway.lock
umask 077
while :; do
	exec 9>>$lock
	# The wait lets the lock of a run that was just killed end.
	flock -w 2 9 || {
		# Any other status is flock's own failure, as when it is missing.
		status=$?
		[ $status -eq 1 ] || exit $status
		echo "held $(cat $lock)"
		exit 0
	}
	# The previous holder removes the file, so the one that we have locked may be gone.
	[ "$(stat -Lc %i /proc/$$/fd/9)" != "$(stat -c %i $lock 2>/dev/null)" ] || break
done
trap 'rm -f $lock' EXIT
trap exit HUP PIPE TERM
printf '%s\n' "$1" >$lock
echo locked
while [ -n "$(exec 9>&- && timeout 45 dd bs=1 count=1 2>/dev/null)" ]; do
	echo alive
done

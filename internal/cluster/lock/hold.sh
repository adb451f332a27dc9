#!/bin/sh
# Holds the node's lock for $1 while heartbeats arrive on stdin. Prints "locked" and then answers
# each heartbeat, or prints "held" and the other holder. Before either it may print "waiting".
lock=/run/slipway.lock
umask 077
waits=0
while :; do
	exec 9>>$lock
	# The wait lets the lock of a run that was just killed end.
	flock -w 2 9 || {
		# Any other status is flock's own failure, as when it is missing.
		status=$?
		[ $status -eq 1 ] || exit $status
		# A holder that has missed a heartbeat is cut off, and its lock is about to run out.
		if [ $(($(date +%s) - $(stat -Lc %Y /proc/$$/fd/9))) -ge 7 ] && [ $((waits += 1)) -le 25 ]; then
			echo waiting
			continue
		fi
		echo "held $(cat $lock)"
		exit 0
	}
	# The previous holder removes the file, so the one that we have locked may be gone.
	[ "$(stat -Lc %i /proc/$$/fd/9)" != "$(stat -c %i $lock 2>/dev/null)" ] || break
done
trap 'rm -f $lock' EXIT
trap 'trap "" HUP PIPE TERM; exit' HUP PIPE TERM
printf '%s\n' "$1" >$lock
echo locked
while [ -n "$(exec 9>&- && timeout 45 dd bs=1 count=1 2>/dev/null)" ]; do
	touch -c $lock
	echo alive
done

#!/bin/sh
# Gives the tagged commands of the series $1 that are not the run $2's up to $3 seconds to finish,
# and then becomes the command that follows. It ends nothing.
tags() {
	# The brackets keep grep from finding itself.
	grep -saho "slipwa[y]-run-$1-[A-Z0-9]*" /proc/[0-9]*/cmdline
}

deadline=''
while tags "$1" | grep -qv -e "-$2\$"; do
	now=$(date +%s)
	[ "$now" -lt "${deadline:=$((now + $3))}" ] || break
	sleep 0.1
done
shift 3
exec "$@"

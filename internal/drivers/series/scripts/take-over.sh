#!/bin/sh
# Ends the unfinished commands that runs of the series $1 other than $2 have left here, and waits up
# to $3 seconds for their independent ones. What a finished command has left running stays.
# Only commands older than its parent, tagged.sh, count: if this run is killed in turn, and this
# script is slow, it cannot take the next run's commands for leftovers.
series=$1 own=$2 patience=$3

# start_of sets start to the time at which the process $1 began.
start_of() {
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
	# shellcheck disable=SC2086 # the fields after the name
	set -- ${stat##*) }
	start=${20}
}

# earlier prints the process id and the command's id of each leftover of the kind $1.
earlier() {
	# The brackets keep grep from finding itself.
	grep -saHo "slipwa[y]-run-$series-[A-Z0-9]*-$1-[A-Z0-9]*" /proc/[0-9]*/cmdline | grep -v -e "-$own-" |
		while IFS=/: read -r _ _ pid _ tag; do
			if start_of "$pid" && [ "$start" -le "$own_start" ]; then echo "$pid ${tag##*-}"; fi
		done
}

start_of $PPID || exit
own_start=$start

ids=$(earlier change | cut -d' ' -f2 | tr '\n' '|')
round=0
while [ -n "$ids" ]; do
	pids=$(grep -slE "slipwa[y]-run-[-A-Za-z0-9]*-(${ids%|})" /proc/[0-9]*/cmdline /proc/[0-9]*/environ | cut -d/ -f3)
	[ -n "$pids" ] || break
	# shellcheck disable=SC2086 # a list of process ids
	if [ $round -eq 0 ]; then
		kill -s TERM $pids 2>/dev/null
	elif [ $round -gt 300 ]; then
		echo "SIGKILL does not end these processes, so restart the node:" $pids >&2
		exit 1
	elif [ $round -gt 20 ]; then
		kill -s KILL $pids 2>/dev/null
	fi
	round=$((round + 1))
	sleep 0.1
done

# programs names those of the command $1, without their arguments, which may be secret.
programs() {
	grep -sl "slipwa[y]-run-[-A-Za-z0-9]*-$1" /proc/[0-9]*/environ | while IFS=/ read -r _ _ pid _; do
		{ read -r name <"/proc/$pid/comm"; } 2>/dev/null && printf '%s (process %s), ' "$name" "$pid"
	done
}

deadline=''
while left=$(earlier independent) && [ -n "$left" ]; do
	if [ -z "$deadline" ]; then
		named=$(programs "${left##* }")
		echo "${named:-a hook or an application, }" | sed 's/, $//'
	fi
	now=$(date +%s)
	if [ "$now" -ge "${deadline:=$((now + patience))}" ]; then
		echo "a hook or an application's command is still running under process ${left%% *}:" \
			"wait for it or end it, and run this command again" >&2
		exit 1
	fi
	sleep 0.2
done

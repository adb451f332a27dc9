#!/bin/sh
# Ends the pods' processes, each while what it relies on still runs: the workloads, then the API
# server, then etcd.

# processes lists those of one stage.
processes() {
	find /sys/fs/cgroup/kubepods.slice /sys/fs/cgroup/systemd/kubepods.slice -name cgroup.procs -exec cat {} + |
		while read -r pid; do
			read -r name <"/proc/$pid/comm" || continue
			case $name in kube-apiserver | etcd | pause) ;; *) name=workload ;; esac
			[ "$name" != "$1" ] || echo "$pid"
		done
}

# heeding lists the status files of the processes that catch or block SIGTERM, which is bit 15. Any
# other ends at once or, as the first of a container, never gets the signal.
heeding() {
	for pid; do echo "/proc/$pid/status"; done | xargs grep -lE '^Sig(Cgt|Blk):.*[4-7c-f]...$'
}

# end gives the processes of the stage $1 up to $2 seconds.
# shellcheck disable=SC2046,SC2086 # lists of words
end() {
	pids=$(processes "$1") deadline=$(($(date +%s) + $2))
	[ -n "$pids" ] || return 0
	# Some stop catching the signal once they have it, and some block it only then.
	awaited=$(heeding $pids)
	kill -TERM $pids
	awaited="$awaited $(heeding $pids)"
	while grep -q '^State:.[^Z]' /dev/null $awaited && [ "$(date +%s)" -lt $deadline ]; do sleep 0.1; done
	kill -KILL $(processes "$1")
}

# Processes vanish between any two commands.
exec 2>/dev/null
# As long as Kubernetes gives a pod by default.
end workload 30
# It keeps no data, and would wait a minute for any client that still watches.
end kube-apiserver 3
end etcd 30
end pause 1
exit 0

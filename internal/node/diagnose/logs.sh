#!/bin/sh
# Prints the last $1 lines of each further argument: a systemd unit, or a system pod's container.
# "all" stands for the whole journal and every such container, and "cni" for the pod network's files.
lines=$1
shift
main_process_exited=98e322203f7a4ed290d09fe03c09fe15
container_log() {
	# shellcheck disable=SC2012 # the names are numbers
	last=$(ls -t "$1" 2>/dev/null | head -n 1)
	[ -n "$last" ] || return 0
	echo "--- ${1##*/}"
	# Docker wraps each line in JSON; containerd puts three words before it.
	tail -n "$lines" "$1/$last" |
		sed -e '/^{"log":"/!s/^[^ ]* [^ ]* [^ ]* //' -e 't' -e 's/^{"log":"//' -e 's/\(\\n\)\{0,1\}","stream":"[a-z]*",.*//' -e 's/\\"/"/g' |
		cut -c-400
}
# A unit that systemd cannot start logs nothing itself. The values in a drop-in may be secrets.
unit_state() {
	state=$(systemctl show -p LoadState,ActiveState,SubState,Result,ExecMainStatus,ConditionResult "$1" 2>/dev/null | tr '\n' ' ')
	case $state in *ActiveState=active*) ;; *ActiveState=*) echo "state: ${state% }" ;; esac
	for file in $(systemctl show --value -p DropInPaths "$1" 2>/dev/null); do
		[ -f "$file" ] || continue
		names=$(sed -n 's/^[[:space:]]*\([A-Z][A-Za-z]*\)[[:space:]]*=.*/\1/p' "$file" | sort -u | tr '\n' ' ')
		echo "drop-in $file sets: ${names% }"
	done
}
unit_log() {
	echo "--- ${1%.service}"
	unit_state "$1"
	# A unit that has just exited may be starting again, and that start has yet to say what is wrong.
	exited=$(journalctl --no-pager --quiet --output short-unix --lines 1 --since -3s "UNIT=$1" MESSAGE_ID=$main_process_exited | cut -d. -f1)
	case $exited in
	'' | *[!0-9]*) set -- --lines "$lines" "_SYSTEMD_UNIT=$1" ;;
	# --lines would count back from the journal's end, not from --until.
	*) set -- --since=@$((exited - 60)) --until=@$((exited + 1)) "_SYSTEMD_UNIT=$1" ;;
	esac
	journalctl --no-pager --quiet --output cat "$@" | tail -n "$lines" | cut -c-400
}
for source; do
	case $source in
	all)
		echo "--- journal"
		journalctl --no-pager --quiet --lines "$lines"
		for folder in /var/log/pods/kube-system_*/*; do container_log "$folder"; done
		;;
	cni)
		echo "--- CNI files, of which the first counts"
		find -H /etc/cni/net.d -maxdepth 1 \( -name '*.conf' -o -name '*.conflist' -o -name '*.json' \) 2>/dev/null | LC_ALL=C sort | grep . || echo "none in /etc/cni/net.d"
		;;
	*.service)
		unit_log "$source"
		# Where Docker is the runtime, these two stand between kubelet and containerd.
		if [ "$source" = containerd.service ] && [ -e /etc/slipway/cri-dockerd.env ]; then
			unit_log docker.service
			unit_log cri-dockerd.service
		fi
		;;
	*) for folder in /var/log/pods/kube-system_*/"$source"; do container_log "$folder"; done ;;
	esac
done

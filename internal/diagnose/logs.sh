#!/bin/sh
# Prints the last $1 lines of each further argument: a systemd unit, or a system pod's container.
# "all" stands for the whole journal and every such container.
lines=$1
shift
container_log() {
	# shellcheck disable=SC2012 # the names are numbers
	last=$(ls -t "$1" 2>/dev/null | head -n 1)
	[ -n "$last" ] || return 0
	echo "--- ${1##*/}"
	tail -n "$lines" "$1/$last" | cut -d' ' -f4- | cut -c-400
}
for source; do
	case $source in
	all)
		echo "--- journal"
		journalctl --no-pager --quiet --lines "$lines"
		for folder in /var/log/pods/kube-system_*/*; do container_log "$folder"; done
		;;
	*.service)
		echo "--- ${source%.service}"
		journalctl --no-pager --quiet --output cat --lines "$lines" "_SYSTEMD_UNIT=$source" | cut -c-400
		;;
	*) for folder in /var/log/pods/kube-system_*/"$source"; do container_log "$folder"; done ;;
	esac
done

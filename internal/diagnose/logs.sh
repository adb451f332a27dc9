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
	# Docker wraps each line in JSON; containerd puts three words before it.
	tail -n "$lines" "$1/$last" |
		sed -e '/^{"log":"/!s/^[^ ]* [^ ]* [^ ]* //' -e 't' -e 's/^{"log":"//' -e 's/\(\\n\)\{0,1\}","stream":"[a-z]*",.*//' -e 's/\\"/"/g' |
		cut -c-400
}
unit_log() {
	echo "--- ${1%.service}"
	journalctl --no-pager --quiet --output cat --lines "$lines" "_SYSTEMD_UNIT=$1" | cut -c-400
}
for source; do
	case $source in
	all)
		echo "--- journal"
		journalctl --no-pager --quiet --lines "$lines"
		for folder in /var/log/pods/kube-system_*/*; do container_log "$folder"; done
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

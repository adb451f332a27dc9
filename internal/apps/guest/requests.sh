#!/bin/sh
# Prints the lines of the audit log $1 that have the run's ID $2, and then "whole" if none can be
# missing. $3 is the run's kubeconfig, which a reboot takes away, as it may the end of the log.
set -eu
log=$1 id=$2 kubeconfig=$3
images=/var/lib/slipway/images
# A command that a killed run has left holds this until it ends.
if [ -d $images ]; then
	exec 8<$images
	flock 8
fi

# The server logs a request just after its answer, so one more request shows when all are in.
whole=false
if [ -f "$kubeconfig" ] && [ -f "$log" ] &&
	/usr/local/bin/kubectl --kubeconfig "$kubeconfig" --request-timeout 10s get --raw "/version?after=$id" >/dev/null; then
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		! tail -c 4000000 "$log" | grep -qF "after=$id" || { whole=true && break; }
		sleep 0.3
	done
fi

name=${log##*/}
set -- -name "${name%.*}*"
[ ! -f "$kubeconfig" ] || set -- "$@" -newer "$kubeconfig"
[ -z "$log" ] || find "${log%/*}" -maxdepth 1 -type f "$@" -exec grep -ahF "$id" {} + || true
! $whole || echo whole

#!/bin/sh
# Works on the container of the control plane's static pod $2, through the node's runtime.
#   running NAME            prints its ID, if it runs
#   stop NAME SECONDS MARK  ends it, by force after SECONDS, and then removes the file MARK
set -eu
PATH=/usr/local/bin:$PATH
verb=$1 name=$2

# running prints the IDs, and fails if the runtime does not answer.
if [ -e /etc/slipway/cri-dockerd.env ]; then
	running() {
		docker --host unix:///run/docker.sock ps --quiet --no-trunc \
			--filter "label=io.kubernetes.container.name=$name" --filter label=io.kubernetes.pod.namespace=kube-system
	}
	signal() { docker --host unix:///run/docker.sock kill --signal "$1" "$2" >/dev/null; }
else
	running() {
		tasks=$(ctr -n k8s.io tasks ls) || return
		ids=$(ctr -n k8s.io containers ls --quiet \
			"labels.\"io.kubernetes.container.name\"==$name,labels.\"io.kubernetes.pod.namespace\"==kube-system") || return
		for each in $ids; do
			if echo "$tasks" | grep -q "^$each .*RUNNING"; then echo "$each"; fi
		done
	}
	signal() { ctr -n k8s.io tasks kill --signal "SIG$1" "$2"; }
fi

now=$(running)
if [ "$verb" = running ]; then
	echo "$now"
	exit
fi

force=$(($(date +%s) + $3))
for id in $now; do
	# It may have ended by itself meanwhile.
	signal TERM "$id" || true
	while :; do
		left=$(running)
		case $left in *"$id"*) ;; *) break ;; esac
		if [ "$(date +%s)" -ge $((force + 60)) ]; then
			echo "the container of $name does not end" >&2
			exit 1
		elif [ "$(date +%s)" -ge $force ]; then
			signal KILL "$id" || true
		fi
		sleep 0.2
	done
done
rm -f "$4"

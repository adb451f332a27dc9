#!/bin/sh
# Makes the data of a new cluster of one, for etcd's data folder $2. $3 is the folder of its log,
# relative to that, and $4 names this attempt.
#   prepare DATA WAL ATTEMPT DATABASE IMAGE FLAG...  runs etcd once in a scratch folder, on DATABASE unless that is empty
#   place DATA WAL ATTEMPT                           moves the result into place
# Both leave a data folder as it is if it has data. prepare prints "empty" if it has made data with no keys.
# These are for a folder that has data, and whose etcd is stopped:
#   isolate DATA WAL ATTEMPT IMAGE FLAG...           runs etcd once on a copy of the data in a scratch folder
#   replace DATA WAL ATTEMPT ASIDE                   moves the data into the folder ASIDE there, and the result into place
set -eu
PATH=/usr/local/bin:$PATH
verb=$1 data=$2 wal=$3 container=slipway-found-$4 scratch=$2/.founding-$4 whole=$2/.founded
shift 4

# The etcd has a network of its own, so nobody can reach it, and no port of the node is in its way.
if [ -e /etc/slipway/cri-dockerd.env ]; then
	docker() { /usr/local/bin/docker --host unix:///run/docker.sock "$@"; }
	run() { docker run --rm --name "$container" --pull never --network none --security-opt label=disable --volume "$scratch:/data" --entrypoint '' "$@"; }
	stop() { docker kill --signal "$1" "$container"; }
	list() { docker ps --all --format '{{.Names}}'; }
	remove() { docker rm --force "$1"; }
else
	run() {
		image=$1
		shift
		ctr -n k8s.io run --rm --runc-systemd-cgroup --runc-binary runc --cgroup "system.slice:slipway-found:${container##*-}" \
			--mount "type=bind,src=$scratch,dst=/data,options=rbind:rw" "$image" "$container" "$@"
	}
	stop() { ctr -n k8s.io tasks kill --signal "SIG$1" "$container"; }
	list() { ctr -n k8s.io containers ls --quiet; }
	remove() { ctr -n k8s.io tasks delete --force "$1" || true; ctr -n k8s.io containers delete "$1"; }
fi

has_data() { [ -n "$(find -H "$data/member" "$data/$wal" ! -type d 2>/dev/null)" ]; }

# A log in a folder of its own takes a second rename, so a later run finishes what has begun.
finish_placing() {
	[ -d "$whole" ] || return 0
	for entry in "$whole"/*; do
		[ ! -e "$entry" ] || mv -T "$entry" "$data/${entry##*/}"
	done
	rmdir "$whole"
	sync "$data"
}

umask 077
mkdir -p "$data"
finish_placing

if [ "$verb" = place ]; then
	if ! has_data; then
		find "$data/member" -type d -empty -delete 2>/dev/null || true
		mv -T "$scratch" "$whole"
		finish_placing
	fi
	rm -rf "$scratch"
	exit
fi

if [ "$verb" = replace ]; then
	trap '' HUP INT PIPE TERM
	chown -R --reference="$data" "$scratch"
	mkdir "$data/$1"
	sync -f "$data"
	for entry in "$scratch"/*; do mv "$data/${entry##*/}" "$data/$1/"; done
	mv -T "$scratch" "$whole"
	finish_placing
	exit
fi

if [ "$verb" = prepare ]; then
	database=$1
	shift
	if has_data; then
		[ -n "$database" ] || exit 0
		echo "$data has etcd's data already: move it away, and restore again" >&2
		exit 1
	fi
fi

# These are of attempts that were cut off.
for old in $(list | grep '^slipway-found-'); do remove "$old" >/dev/null 2>&1 || true; done
rm -rf "$data"/.founding-*

chmod 700 "$data"
# etcd says this once both the snapshot and the log's note of it are on the disk.
saved='"saved snapshot' output=$scratch/.output
if [ "$verb" = prepare ]; then
	last=$saved signal=KILL
	mkdir -p "$scratch/member/snap"
	[ -z "$database" ] || mv -T "$database" "$scratch/member/snap/db"
else
	# By then it has applied all of its log, which a clean end leaves in the database.
	last='"ready to serve client requests"' signal=TERM
	mkdir "$scratch"
	cp -a "$data/member" "$scratch/"
	[ -e "$scratch/${wal%%/*}" ] || cp -a "$data/${wal%%/*}" "$scratch/"
fi

run "$@" --data-dir=/data --wal-dir="/data/$wal" 2>&1 </dev/null | tee "$output" | {
	if grep -qF "$last"; then stop "$signal" >/dev/null; fi
	cat >/dev/null
}
if ! grep -qF "$saved" "$output" || ! grep -qF "$last" "$output"; then
	echo "etcd has not founded a cluster:" >&2
	tail -n 8 "$output" >&2
	rm -rf "$scratch"
	exit 1
fi
rm "$output"
# kubeadm may have given the folder to another user than root.
chown -R --reference="$data" "$scratch"
find "$scratch" -exec sync {} +
[ "$verb" != prepare ] || [ -n "$database" ] || echo empty

#!/bin/sh
# Prints what is wrong with etcd's data in the folder $1, if anything, and changes nothing. The file $2
# marks an unfinished rejoin, and $3 has the pods' logs.
set -u
if [ -e "$2" ]; then
	echo rejoining
	exit
fi
has_log() {
	grep -qs -e '--wal-dir' /etc/kubernetes/manifests/etcd.yaml && return
	for file in "$1"/member/wal/*.wal; do [ ! -s "$file" ] || return 0; done
	return 1
}
if [ ! -s "$1/member/snap/db" ] || ! has_log "$1"; then
	echo missing
	exit
fi

# A crash speaks against the data only if the machine itself works.
# shellcheck disable=SC2012 # kubelet chooses these names
log=$(ls -t "$3"/kube-system_etcd-*/etcd/*.log 2>/dev/null | head -n 1)
[ -f "$log" ] || exit 0
! grep -qE 'no space left|input/output error|read-only file system|permission denied|out of memory' "$log" || exit 0
crash='panic: |fatal error: |"level":"panic"|permanently removed'
fatal='"level":"fatal".*"(msg|error)":"[^"]*(wal[:/ ]|WAL|walpb|snap[:/]|snapshot|database|backend|crc|checksum)'
line=$(grep -E -m 1 "$crash|$fatal" "$log") || exit 0
# Once etcd has served, it must also be raft or the database that has given up.
if grep -qF 'ready to serve client requests' "$log"; then
	grep -E -m 1 -A 24 "$crash|$fatal" "$log" | grep -qE 'raft log corrupted|permanently removed|go\.etcd\.io/bbolt' || exit 0
fi
echo "unusable $(printf '%s\n' "$line" | sed -E 's/^[^ ]+ std... . //; s/.*"msg":"([^"]*)"(,"error":"([^"]*)")?.*/\1 \3/; s/ $//' | cut -c 1-160)"

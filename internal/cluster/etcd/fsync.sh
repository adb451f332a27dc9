#!/bin/sh
# Prints the microseconds that one small write takes to reach the disk of the folder $1, or of the nearest one
# above it: the best of three rounds, so that one stall does not decide. Its file has no name while it is written.
set -eu
folder=$1 writes=10 best=''
while [ ! -d "$folder" ]; do folder=$(dirname "$folder"); done
file=$(mktemp "$folder/.slipway-fsync-XXXXXXXX")
exec 3>"$file"
rm "$file"
for _ in 1 2 3; do
	start=$(date +%s%N)
	# etcd's entries are about this large.
	dd if=/dev/zero of=/proc/self/fd/3 bs=2300 count=$writes oflag=dsync,append conv=notrunc status=none
	took=$((($(date +%s%N) - start) / 1000 / writes))
	[ "${best:=$took}" -le "$took" ] || best=$took
done
echo "$best"

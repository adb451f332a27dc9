#!/bin/sh
# Damages this master's etcd data in the way $1, and leaves etcd dead and kubelet paused. "copy" only keeps
# what "stale-data" will put back. "corrupt-data" overwrites the pages that hold the word $2, and 15
# more from a place that the number $3 chooses.
set -eu
member=/var/lib/etcd/member aside=/var/tmp/chaos-etcd
etcd=$(pidof etcd)

if [ "$1" = copy ]; then
	rm -rf $aside
	kill -s STOP "$etcd"
	trap 'kill -s CONT "$etcd"' EXIT
	cp -a $member $aside
	exit
fi

systemctl kill --signal STOP kubelet.service
kill -s KILL "$etcd"
while [ -e "/proc/$etcd/fd/1" ]; do sleep 0.05; done
case $1 in
lost-data)
	rm -rf $aside
	mv $member $aside
	;;
stale-data)
	rm -rf $member
	mv $aside $member
	;;
corrupt-data)
	db=$member/snap/db
	overwrite() { yes damaged | dd of=$db bs=4096 seek="$1" count="$2" iflag=fullblock conv=notrunc status=none; }
	offsets=$(grep -abo "$2" $db)
	for offset in $offsets; do overwrite $((${offset%%:*} / 4096)) 1; done
	# The first two pages say where the rest are.
	overwrite $((2 + $3 % ($(stat -c %s $db) / 4096 - 17))) 15
	;;
esac

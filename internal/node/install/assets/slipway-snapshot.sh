#!/bin/sh
# Takes a snapshot of this master's etcd: with "due", only if the last is old enough, and with "now" at once.
# Only a sound one takes the place of an older one. The file "failed" says why the last attempt gave none.
set -eu
export LC_ALL=C
umask 077
node='' endpoint='' data='' every='' keep=''
# shellcheck source=/dev/null
. /etc/slipway/snapshots.env
pki=/etc/kubernetes/pki/etcd
mkdir -p /var/lib/slipway/snapshots
cd /var/lib/slipway/snapshots
exec 9<.
flock 9

case ${1:-} in
due)
	[ -e failed ] || [ -z "$(find . -name '*.db' -newermt "@$(($(date +%s) - every))" ! -newermt '1 minute')" ] || exit 0
	;;
now) ;;
*)
	echo "usage: $0 due|now" >&2
	exit 2
	;;
esac

# etcd's images and hosts need not have a client for it, but kubectl can post to its JSON gateway.
ask() {
	echo "$2" | /usr/local/bin/kubectl --kubeconfig=/dev/null --server="$endpoint" --request-timeout="${3:-20s}" --certificate-authority=$pki/ca.crt \
		--client-certificate=$pki/healthcheck-client.crt --client-key=$pki/healthcheck-client.key create --raw "/v3/$1" --filename -
}

# An etcd that is away for a moment, as in an upgrade, is no failure yet.
if ! ask kv/range '{"key": "aGVhbHRo"}' >/dev/null; then
	printf . >>.missed
	[ "$(wc -c <.missed)" -lt 6 ] || echo "etcd has not answered with a majority for an hour" >failed
	exit 1
fi
rm -f .missed

why='it was cut off'
trap 'exit 1' HUP INT TERM
trap 'rm -f .partial; echo "$why" >failed; echo "$why" >&2' EXIT

why='the disk has no room for it'
[ "$(df -B1 --output=avail . | tail -n 1)" -gt $((2 * $(stat -c %s "$data/member/snap/db") + (1 << 30))) ]

why='etcd has not sent all of it'
ask maintenance/snapshot '{}' 50m | sed -n 's/.*"blob": *"\([^"]*\)".*/\1/p' | base64 -d >.partial
[ "$(head -c -32 .partial | sha256sum | cut -c 1-64)" = "$(tail -c 32 .partial | od -An -v -tx1 | tr -d ' \n')" ]

why="etcd's database holds an empty cluster"
grep -qzF /secrets/kube-system/slipway-record .partial

# The member reads every entry for this, from the pages that it has just sent.
why="etcd's database is damaged"
ask maintenance/hashkv '{}' 10m | grep -q '"hash"'
status=$(ask maintenance/status '{}')
case $status in *CORRUPT*) exit 1 ;; esac

why='it cannot be saved'
name=$node-$(date -u +%Y%m%dT%H%M%SZ).db
sync .partial
mv .partial "$name"
sync .
trap - EXIT
rm -f failed
find . -name '*.db' ! -name "$name" -printf '%T@ %p\n' | sort -rn | tail -n "+$keep" | cut -d' ' -f2 | xargs -r rm
find . -name '*.restoring' -mmin +1440 -delete
echo "saved $PWD/$name"

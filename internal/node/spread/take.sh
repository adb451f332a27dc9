#!/bin/sh
# Reads a ticket of 64 characters and a file from a connection, and keeps the file in the folder $1.
# Each further argument is HASH:DIGEST:SIZE: the ticket whose SHA-256 is HASH is good, once, for the
# file of that digest and size. From a connection without such a ticket, no more is read.
set -eu

# digest_of prefers programs that use the processor's SHA instructions, which sha256sum often does not.
digest_of() {
	{
		openssl dgst -sha256 -r <"$1" ||
			python3 -ISc 'import hashlib, sys; print(hashlib.file_digest(sys.stdin.buffer, "sha256").hexdigest())' <"$1" ||
			sha256sum <"$1"
	} 2>/dev/null
}

cd "$1"
shift
umask 077
# Beyond these, a connection is dropped at once.
for slot in 1 2 3 4 5 6 7 8 9 10 11 12 none; do
	[ $slot != none ]
	exec 9>>".slot-$slot"
	! flock -n 9 || break
done
hash=$(timeout 10 dd bs=1 count=64 2>/dev/null | sha256sum)
hash=${hash%% *} file=''
for wanted; do
	[ "${wanted%%:*}" != "$hash" ] || file=${wanted#*:}
done
[ -n "$file" ]
mkdir ".used-$hash"
digest=${file%:*} size=${file#*:}

mkdir "$digest.partial"
trap 'rm -rf "$digest.partial"' EXIT
trap 'trap "" HUP PIPE TERM; exit 1' HUP PIPE TERM
timeout $((60 + size / 1048576)) dd bs=1M iflag=fullblock,count_bytes count="$size" of="$digest.partial/file" 2>/dev/null
sum=$(digest_of "$digest.partial/file")
[ "${sum%% *}" = "$digest" ]
mv -f "$digest.partial/file" "$digest"
echo kept

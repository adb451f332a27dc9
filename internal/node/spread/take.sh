#!/bin/sh
# Reads a SHA-256, a line end and a file from a connection, and keeps the file in the folder $1 if it
# has that digest. Anybody may connect, so it takes only the files in its further arguments, each
# DIGEST:SIZE, one copy at a time and no more than their sizes.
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
digest=$(timeout 10 dd bs=1 count=65 2>/dev/null)
size=''
for wanted; do
	[ "${wanted%:*}" != "$digest" ] || size=${wanted#*:}
done
[ -n "$size" ]

mkdir "$digest.partial"
trap 'rm -rf "$digest.partial"' EXIT
trap 'exit 1' HUP PIPE TERM
timeout $((60 + size / 1048576)) dd bs=1M iflag=fullblock,count_bytes count="$size" of="$digest.partial/file" 2>/dev/null
sum=$(digest_of "$digest.partial/file")
[ "${sum%% *}" = "$digest" ]
mv -f "$digest.partial/file" "$digest"
echo kept

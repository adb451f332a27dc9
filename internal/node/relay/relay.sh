# shellcheck shell=bash
# Joins stdin and stdout to port $1 of the first of the further addresses that answers.
for address in "${@:2}" ''; do
	[ -n "$address" ] || exit
	exec 3<>"/dev/tcp/$address/$1" && break
done
cat <&3 &
reader=$!
cat <&0 >&3 &
writer=$!
wait -n
kill "$reader" "$writer" 2>/dev/null
exit 0

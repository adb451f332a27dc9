#!/bin/sh
# Answers with the word $1 on each further ADDRESS:PORT, and prints "listening". Then, for each line
# "ADDRESS PORT WORD" on stdin up to an empty one, connects and prints "failed ADDRESS PORT WHY" unless
# it hears WORD ("-": any listener will do). It prints "done", and stops answering when stdin ends.
word=$1
shift
listeners=''
# shellcheck disable=SC2086 # a list of process ids
trap 'kill $listeners 2>/dev/null' EXIT
trap 'trap "" HUP PIPE TERM; exit' HUP PIPE TERM
if ! command -v bash >/dev/null || ! command -v systemd-socket-activate >/dev/null; then
	echo "unable"
	exit 0
fi

for place; do
	timeout 120 systemd-socket-activate --listen "$place" --accept --inetd /bin/echo "$word" </dev/null >/dev/null 2>&1 &
	listeners="$listeners $!"
done
for place; do
	tries=100
	until [ -n "$(ss -Hltn src "$place")" ] || [ $((tries -= 1)) -le 0 ]; do sleep 0.02; done
done
echo "listening"

# A POSIX shell cannot open a connection; bash can.
connect() {
	# shellcheck disable=SC2016 # for bash to expand
	heard=$(timeout 5 bash --norc -p -c 'exec 3<>"/dev/tcp/$0/$1" && if [ "$2" = - ]; then echo -; else head -n 1 <&3; fi' "$@" 2>&1)
	case $?:$heard in
	"0:$3") ;;
	124:*) echo "failed $1 $2 no answer" ;;
	0:*) echo "failed $1 $2 another machine answers" ;;
	*) echo "failed $1 $2 ${heard##*: }" ;;
	esac
}
connections='' count=0
await() {
	# shellcheck disable=SC2086
	[ -z "$connections" ] || wait $connections
	connections=''
}
while read -r address port expected && [ -n "$address" ]; do
	connect "$address" "$port" "$expected" </dev/null &
	connections="$connections $!"
	# A master that called a thousand nodes at once would be too busy to hear them in time.
	[ $(((count += 1) % 128)) != 0 ] || await
done
await
echo "done"
cat >/dev/null

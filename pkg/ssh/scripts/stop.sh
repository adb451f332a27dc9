#!/bin/sh
# Ends the process groups of every session in which a process carries the tag "slipway-$1". The tag
# finds children that left the session, and the session those that cleared their environment.
# With $2, it ends the unfinished commands whose tag starts with $1 but not with $2. What a finished
# command has left running stays. So do commands younger than its parent, run.sh, which began while
# the client lived: however late this script is, it ends nothing of the client's successor.

# look_up sets group, session and start for the process of a file under /proc.
look_up() {
	read -r stat <"${1%/*}/stat" || return
	# shellcheck disable=SC2086 # the fields after the name: state, parent, group, session
	set -- ${stat##*) }
	group=$3 session=$4 start=${20}
}

add_group() {
	case " 0 1 $own_group $groups " in
	*" $group "*) ;;
	*) groups="$groups $group" ;;
	esac
}

signal() {
	reached=1
	for group in $groups; do
		kill "-$1" "-$group" && reached=0
	done
	return $reached
}

exec 2>/dev/null
look_up /proc/$PPID/stat || exit
own_group=$group own_session=$session own_start=$start groups='' sessions=none
# The brackets keep grep from finding itself.
if [ $# -eq 1 ]; then
	tagged=$(grep -l "slipwa[y]-$1" /proc/[0-9]*/cmdline /proc/[0-9]*/environ)
else
	tagged=$(grep -l "slipwa[y]-$1" /proc/[0-9]*/cmdline | while read -r file; do grep -L "slipwa[y]-$2" "$file"; done)
fi
[ -n "$tagged" ] || exit 0
for file in $tagged; do
	look_up "$file" || continue
	[ $# -eq 1 ] || [ "$start" -le "$own_start" ] || continue
	add_group
	case "|0|1|$own_session|$sessions|" in
	*"|$session|"*) ;;
	*) sessions="$sessions|$session" ;;
	esac
done
members=$(grep -lE "[)] . [0-9]+ [0-9]+ ($sessions) [^)]*\$" /proc/[0-9]*/stat)
for file in $members; do
	look_up "$file" && add_group
done

signal TERM
tenths=0
while signal 0 && [ $((tenths += 1)) -le 20 ]; do
	sleep 0.1
done
signal KILL
exit 0

#!/bin/sh
# Ends every process group in which a process carries the tag "slipway-$1".
group_of() {
	read -r stat <"/proc/$1/stat" || return
	# shellcheck disable=SC2086 # the fields after the name: state, parent, group
	set -- ${stat##*) }
	group=$3
}

signal() {
	reached=1
	for group in $groups; do
		kill "-$1" "-$group" && reached=0
	done
	return $reached
}

exec 2>/dev/null
group_of $$
own=$group
groups=
# The brackets keep grep from finding itself.
# shellcheck disable=SC2013 # these paths have no spaces
for file in $(grep -l "slipwa[y]-$1" /proc/[0-9]*/cmdline /proc/[0-9]*/environ); do
	process=${file#/proc/}
	group_of "${process%/*}" || continue
	case " 0 1 $own $groups " in
	*" $group "*) ;;
	*) groups="$groups $group" ;;
	esac
done

signal TERM
tenths=0
while signal 0 && [ $((tenths += 1)) -le 20 ]; do
	sleep 0.1
done
signal KILL
exit 0

#!/bin/sh
# Runs the command after $1, and stays as its parent, so that a later run finds it by the tag $0.
# If $1 is "confirm", it first prints an empty line and waits for one. A run that has been killed
# cannot answer, so its command is either among the node's processes by then, or never starts.
if [ "$1" = confirm ]; then
	echo
	read -r _ || exit
fi
shift
export SLIPWAY_RUN="$0"
# This shell's own remarks, such as "Killed", are not the command's output.
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
exit $?

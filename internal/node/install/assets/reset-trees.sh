#!/bin/sh
# Removes the trees "$@", but for the paths on stdin, which were there before Slipway or, if they end in
# a slash, stay with all that is in them. Nothing is deleted across a mount point: a tree in which
# something stays mounted is left whole.
set -u
newline='
'
kept=$newline$(cat)$newline
status=0

mounts_below() {
	TREE=$1/ awk '{ gsub(/\\040/, " ", $5); gsub(/\\011/, "\t", $5) } index($5, ENVIRON["TREE"]) == 1 { print $5 }' /proc/self/mountinfo
}

remove() {
	case $kept in
	*"$newline$1/$newline"*) ;;
	*"$newline$1$newline"* | *"$newline$1/"*)
		[ -d "$1" ] && [ "${1##*/}" != lost+found ] || return 0
		# A link is followed only at the top, where it leads to the disk that the user chose.
		[ ! -L "$1" ] || [ "$1" = "$tree" ] || return 0
		for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
			if [ -e "$entry" ] || [ -L "$entry" ]; then remove "$entry"; fi
		done
		;;
	*) rm -rf "$1" || status=1 ;;
	esac
}

for tree; do
	[ -e "$tree" ] || [ -L "$tree" ] || continue
	real=$(readlink -f "$tree") || real=$tree
	mounts_below "$real" | sort -r | while read -r point; do
		# A lazy unmount detaches the volume just as well, if something still holds it.
		timeout 20 umount "$point" 2>/dev/null || umount -l "$point" 2>/dev/null
	done
	still=$(mounts_below "$real") || still="(the mounts cannot be read)"
	case $kept in
	*"$newline$tree$newline"*) ;;
	# Mounted here since, so what it holds may be anybody's.
	*) ! mountpoint -q "$real" || still=$real ;;
	esac
	if [ -n "$still" ]; then
		echo "$tree is kept, because this is still mounted: $still" >&2
		status=1
	else
		remove "$tree"
	fi
done
exit $status

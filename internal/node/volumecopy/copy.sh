#!/bin/sh
# Reads the volumes in the folder $2.
#   list DIR             prints each one's name, its KiB and the freezers of its pods, each ended by a NUL
#   copy DIR FOLDER...   writes them as they are at one instant, for as long as input keeps coming
#
# A copy is tar archives in a row. all/ is read while the pods run. They are then paused, for
# changed/, which has what was written meanwhile, and for "names", which lists what exists.
set -eu
export LC_ALL=C
verb=$1 dir=$2
shift 2

# freezers prints the file that pauses each pod that has one of the folders mounted.
freezers() {
	for folder; do
		# A pod that sees the whole node also sees kubelet's mounts for the others.
		grep -sHF -e "/${folder#./} " -e "/${folder#./}/" /proc/[0-9]*/mountinfo | grep -v '/pods/[^ /]*/volume' | cut -d/ -f3
	done | sort -u | while read -r process; do
		sed -En 's|^[0-9]+:([^:]*):(.*[-/]pod[0-9a-f_-]{32,36}[^/]*)/.*|\1:\2|p' "/proc/$process/cgroup" 2>/dev/null | {
			found=''
			while IFS=: read -r controller pod; do
				case $controller in
				freezer) set -- "/sys/fs/cgroup/freezer$pod/freezer.state" ;;
				'') set -- "/sys/fs/cgroup$pod/cgroup.freeze" "/sys/fs/cgroup/unified$pod/cgroup.freeze" ;;
				*) continue ;;
				esac
				for file; do [ ! -e "$file" ] || found=${found:-$file}; done
			done
			[ -z "$found" ] || echo "$found"
		}
	done | sort -u
}

if [ "$verb" = list ]; then
	[ -d "$dir" ] || exit 0
	cd "$dir"
	for folder in *; do
		case $folder in lost+found | *.before-restore-*) continue ;; esac
		[ -d "$folder" ] || continue
		# du complains of files that go while it counts.
		printf '%s\0%s\0%s\0' "$folder" "$(du -sk "./$folder" 2>/dev/null | cut -f1)" "$(freezers "$folder")"
	done
	exit
fi

cd "$dir"
for old in .slipway-copy-*; do
	if [ -d "$old" ] && flock --nonblock "$old" true; then rm -rf "$old"; fi
done
work=$(mktemp -d "$dir/.slipway-copy-XXXXXXXX")
: >"$work/paused"
exec 9<"$work"
flock 9

# However this ends, systemd then resumes the pods.
# shellcheck disable=SC2016,SC2089 # for the inner shell
resume='while read -r word file; do echo "$word" >"$file"; done <"$1/paused" 2>/dev/null; : >"$1/paused"'
systemd-run --quiet --collect --unit="slipway-resume-${work##*-}" flock "$work" sh -c "$resume; rm -rf \"\$1\"" resume "$work" 9<&- </dev/null >/dev/null

# A lost connection may block a write for many minutes.
exec 8<&0 </dev/null
(
	while [ -n "$(timeout 30 head -c 1 <&8)" ]; do :; done
	kill -s KILL $$ && sh -c "$resume" resume "$work"
) >/dev/null 2>&1 9<&- &
listener=$!
# shellcheck disable=SC2090
trap 'kill $listener 2>/dev/null || true; sh -c "$resume" resume "$work"' EXIT

pack() {
	tar --create --format=posix --pax-option=delete=atime,delete=ctime --sparse --numeric-owner --xattrs --xattrs-include='*' "$@"
}

is_frozen() {
	[ ! -e "$1" ] || grep -qsx -e FROZEN -e 'frozen 1' "$1" "${1%/*}/cgroup.events"
}

pause() {
	while read -r file; do
		case $file in *.state) on=FROZEN off=THAWED ;; *) on=1 off=0 ;; esac
		echo "$off $file" >>"$work/paused"
		{ echo $on >"$file"; } 2>/dev/null || [ ! -e "$file" ]
	done <"$work/freezers"
	rounds=0
	while read -r file; do
		until is_frozen "$file"; do
			if [ $((rounds += 1)) -gt 1000 ]; then
				echo "a pod cannot be paused: ${file%/*}" >&2
				exit 1
			fi
			sleep 0.01
		done
	done <"$work/freezers"
	touch "$work/instant"
	# Files get their times from a clock that moves in ticks.
	sleep 0.02
}

# survey lists what exists, and the files that all/ may lack: those that have changed, those that tar has
# not come across, and those in a folder that has been moved, which do not show it.
# shellcheck disable=SC2016 # for the inner shells
survey() {
	for list in names folders places plain files; do : >"$work/$list"; done
	[ $# -eq 0 ] || find "$@" ! -type s -fprintf "$work/names" '%y%p\0' \( \
		-type d -fprint0 "$work/folders" -fprintf "$work/places" '%i %p\0' -o \
		-fprint0 "$work/plain" -newerct "@$began" -fprint0 "$work/files" \) || return
	sort -z "$work/plain" | comm -z -23 - "$work/seen" >"$work/hidden" || return
	sort -z "$work/places" | comm -z -23 - "$work/places-before" | cut -z -d' ' -f2- |
		xargs -0r sh -c 'find "$@" ! -type d ! -type s -print0' find >>"$work/hidden" || return
	# The names of one file stay together only in one archive.
	if [ -n "$(xargs -0r sh -c 'find "$@" -maxdepth 0 -links +1 ! -newerct "@$0" -print -quit' "$began" <"$work/hidden")" ]; then
		find "$@" ! -type d ! -type s -links +1 -print0 >>"$work/hidden" || return
	fi
	cat "$work/hidden" >>"$work/files" && sort -zu "$work/folders" "$work/files" >"$work/changed"
}

# pack_changes fails if something has written in spite of the pause, as a pod does that has just started.
pack_changes() {
	pack --transform='s,^,changed/,S' --no-recursion --null --files-from="$work/changed" &&
		{ [ $# -eq 0 ] || [ -z "$(find "$@" -cnewer "$work/instant" -print -quit)" ]; }
}

# has_room keeps clear of the 15% below which kubelet evicts pods.
has_room() {
	need=$(du -ck --files0-from="$work/files" | tail -n 1 | cut -f1)
	# shellcheck disable=SC2046 # two numbers
	set -- $(df -k --output=size,avail . | tail -n 1)
	[ "$need" -lt $(($2 - $1 * 15 / 100)) ] || { [ "$need" -lt 65536 ] && [ "$2" -gt 1048576 ]; }
}

# A volume may have been deleted since it was listed.
for folder; do
	shift
	[ ! -d "./$folder" ] || set -- "$@" "./$folder"
done
# A page that a program has mapped gives its file a new time only if it has been saved since the last write.
began=$(($(date +%s) - 2))
sync -f .
{ [ $# -eq 0 ] || find "$@" -type d -printf '%i %p\0' 2>/dev/null || true; } | sort -z >"$work/places-before"
pack --transform='s,^,all/,S' --verbose --quoting-style=literal --index-file="$work/index" --files-from=/dev/null "$@" || [ $? -eq 1 ]
tr '\n' '\0' <"$work/index" | sort -z >"$work/seen"

for attempt in 1 2 3 none; do
	if [ $attempt = none ]; then
		echo "something that is not a pod keeps writing to $*, or the pods cannot be paused" >&2
		exit 1
	fi
	for folder; do
		shift
		[ ! -d "$folder" ] || set -- "$@" "$folder"
	done
	freezers "$@" >"$work/freezers"
	pause
	if ! survey "$@"; then
		continue
	elif has_room; then
		pack_changes "$@" >"$work/changed.tar" || continue
		sh -c "$resume" resume "$work"
		cat "$work/changed.tar"
	elif pack_changes "$@"; then
		sh -c "$resume" resume "$work"
	else
		echo "something has written to $* while its pods were paused" >&2
		exit 1
	fi
	break
done
pack --directory="$work" names

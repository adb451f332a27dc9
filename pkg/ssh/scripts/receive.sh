#!/bin/sh
# Installs files, each given as PATH MODE SIZE SHA256. Prints one line: the ways in which it can
# receive, a colon, and the numbers of the files that it wants. Then reads the chosen way from a
# line of stdin, and the content from the rest. What does not arrive whole is removed.
set -eu

# each calls $1 for every file.
each() {
	action=$1 number=0
	shift
	while [ $# -gt 0 ]; do
		path=$1 mode=$2 size=$3 sum=$4
		folder=${path%/*}/
		staged=$folder.${path##*/}.slipway-new
		"$action"
		number=$((number + 1))
		shift 4
	done
}

fail() {
	echo "$1" >&2
	exit 1
}

is_wanted() {
	case "$wanted " in *" $number "*) return 0 ;; esac
	return 1
}

# digest_of prefers programs that use the processor's SHA instructions, which sha256sum often does not.
digest_of() {
	{
		openssl dgst -sha256 -r <"$1" ||
			python3 -ISc 'import hashlib, sys; print(hashlib.file_digest(sys.stdin.buffer, "sha256").hexdigest())' <"$1" ||
			sha256sum <"$1"
	} 2>/dev/null
}

is_small() { [ "$size" -lt 8000000 ]; }

has_content() {
	[ -f "$1" ] && [ ! -L "$1" ] && [ "$(wc -c <"$1")" -eq "$size" ] || return
	if is_small; then found=$(sha256sum <"$1"); else found=$(digest_of "$1"); fi
	[ "${found%% *}" = "$sum" ]
}

make_folder() {
	[ ! -d "$1/" ] || return 0
	make_folder "${1%/*}"
	mkdir -p "$1"
	made="$1
$made"
}

survey() {
	[ ! -d "$path" ] || fail "$path is a folder"
	if [ -e "$staged" ] || [ -L "$staged" ]; then
		rm -f "$staged"
	fi
	if ! has_content "$path"; then
		wanted="$wanted $number" unplaced="$unplaced$staged
"
		case "$modes " in *" $mode "*) ;; *) modes="$modes $mode" ;; esac
		make_folder "${folder%/}"
	fi
}

# take copies one file's bytes from stdin, and not one more.
take() {
	is_wanted || return 0
	set -C
	if [ -n "$full_blocks" ]; then
		[ "$size" -lt 65536 ] || copy iflag=fullblock bs=65536 count=$((size / 65536))
		[ $((size % 65536)) -eq 0 ] || copy iflag=fullblock bs=$((size % 65536)) count=1
	elif [ "$size" -gt 0 ]; then
		copy bs=1 count="$size"
	fi >"$staged"
}

copy() {
	{ said=$(dd "$@" 2>&1 >&3) || fail "$path: ${said%%
*}"; } 3>&1
}

verify() {
	! is_wanted || has_content "$staged" || fail "$path did not arrive with the expected size and checksum"
}
verify_large() { is_small || verify; }
print_checksum() { ! is_wanted || ! is_small || printf '%s  %s\n' "$sum" "$staged"; }

# These feed xargs: to start a program for each file takes longer than to receive it.
print_staged() { ! is_wanted || printf '%s\0' "$staged"; }
print_with_mode() { [ "$mode" != "$chosen" ] || print_staged; }
print_folder() {
	if is_wanted && [ "$folder" != "$printed" ]; then
		printf '%s\0' "$folder"
		printed=$folder
	fi
}

put_in_place() {
	if is_wanted; then
		mv -f "$staged" "$path"
		replaced=1
	else
		[ "$(stat -c '%u:%g %a' "$path")" = "0:0 $mode" ] || { chown 0:0 "$path" && chmod "$mode" "$path"; } || exit
		[ -z "$replaced" ] || touch "$path"
	fi
}

# clean_up cannot use the script's arguments: in a trap, bash has those of the function that exited.
clean_up() {
	set +e
	trap '' HUP INT PIPE TERM
	printf %s "$unplaced" | tr '\n' '\0' | xargs -0r rm -f
	printf %s "$made" | while IFS= read -r folder; do rmdir "$folder"; done 2>/dev/null
}

wanted='' unplaced='' made='' replaced='' modes='' printed='' full_blocks='' ways=plain
trap clean_up EXIT
# A second signal, such as the one that sudo passes on, must not end the clean-up.
trap 'trap "" HUP INT PIPE TERM; exit 1' HUP INT PIPE TERM
for program in sha256sum xargs; do command -v $program >/dev/null || fail "$program is not installed"; done
each survey "$@"

if dd iflag=fullblock count=1 </dev/null >/dev/null 2>&1; then
	full_blocks=1
	! command -v gzip >/dev/null || ways="$ways gzip"
fi
echo "$ways:$wanted"

umask 077
read -r way
case $way in
gzip) gzip -dc | each take "$@" ;;
plain) (each take "$@") ;;
esac
if each print_checksum "$@" | sha256sum -c >/dev/null 2>&1; then each verify_large "$@"; else each verify "$@"; fi
each print_staged "$@" | xargs -0r chown 0:0
for chosen in $modes; do each print_with_mode "$@" | xargs -0r chmod "$chosen"; done
# A file's time is that of its installation, however long the others took.
each print_staged "$@" | xargs -0r touch
each print_staged "$@" | xargs -0r sync

trap '' HUP INT PIPE TERM
each put_in_place "$@"
each print_folder "$@" | xargs -0r sync
trap - EXIT

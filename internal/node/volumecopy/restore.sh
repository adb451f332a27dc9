#!/bin/sh
# Brings volumes back into the folder $2, from copies that copy.sh has made.
#   prepare DIR            removes what an earlier attempt has unpacked, and prints the disk's size and free bytes
#   unpack DIR FOLDER...   reads a copy into a hidden folder
#   place DIR SUFFIX       moves all from there, and prints each folder that makes way, which gets SUFFIX
set -eu
export LC_ALL=C
verb=$1 dir=$2 work=$2/.slipway-restore
shift 2

case $verb in
prepare)
	mkdir -p "$dir"
	chmod 700 "$dir"
	rm -rf "$work"
	mkdir -p "$work/whole"
	df -B1 --output=size,avail "$dir" | tail -n 1
	;;
unpack)
	mkdir -p "$work/set/all" "$work/set/changed"
	cd "$work/set"
	tar --extract --ignore-zeros --numeric-owner --preserve-permissions --xattrs --xattrs-include='*' --warning=no-timestamp
	sort -z names >wanted
	cd all
	find . -mindepth 1 -printf '%y%p\0' | sort -z | comm -z -13 ../wanted - | cut -z -c2- | xargs -0r rm -rf --
	cp --archive --link --remove-destination ../changed/. .
	if [ "$(find . -mindepth 1 -printf '%y%p\0' | sort -z | sha256sum)" != "$(sha256sum <../wanted)" ]; then
		echo "the copy of $* lacks some of its files" >&2
		exit 1
	fi
	for folder; do [ ! -e "./$folder" ] || mv "./$folder" "$work/whole/"; done
	cd /
	rm -rf "$work/set"
	;;
place)
	cd "$work/whole"
	sync -f .
	for folder in *; do
		[ -e "./$folder" ] || continue
		# kubelet would give a pod that returns its earlier mounts, which lead to the old folder.
		grep -F -e "/$folder " -e "/$folder/" /proc/self/mountinfo | cut -d' ' -f5 | grep '/pods/[^/]*/volume' | sort -r | xargs -r -n 1 umount --lazy
		if [ -e "$dir/$folder" ] && ! rmdir "$dir/$folder" 2>/dev/null; then
			mv -T "$dir/$folder" "$dir/$folder$1"
			printf '%s\0' "$dir/$folder$1"
		fi
		mv -T "./$folder" "$dir/$folder"
	done
	cd /
	rm -rf "$work"
	sync "$dir"
	;;
esac

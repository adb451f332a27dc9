#!/usr/bin/env bash
# fetch.sh RELEASE PACKAGES DIR is an mmdebstrap hook. It copies into DIR the part
# of the Debian archive that apt needs to add PACKAGES to the root being made.
set -euo pipefail

release=$1 mirror=$3
read -ra packages <<<"$2"
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG

# shellcheck disable=SC2016 # apt's own placeholders
read -r archive architecture <<<"$(apt-get indextargets --format '$(REPO_URI) $(ARCHITECTURE)' 'Created-By: Packages')"

# fetch URL stores a file at its place in the archive.
fetch() {
	local path=${1#"$archive"}
	printf -v path %b "$mirror/${path//%/\\x}"
	mkdir -p "${path%/*}"
	/usr/lib/apt/apt-helper -qq -o APT::Sandbox::User=root download-file "$1" "$path"
}

for index in InRelease "main/binary-$architecture/Packages.xz" main/i18n/Translation-en.xz; do
	fetch "${archive}dists/$release/$index"
done
apt-get -qq install --no-install-recommends --print-uris "${packages[@]}" |
	while read -r url _; do fetch "${url//\'/}" </dev/null; done

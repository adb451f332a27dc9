# shellcheck shell=bash
# The cache of built things. An entry is a folder that appears whole or not at
# all and never changes afterwards; its name holds a hash of how it was made.

# cached NAME KEY COMMAND... prints the entry's path. If it is missing, COMMAND
# first fills the folder $OUT, with $SCRATCH for its temporary files.
cached() {
	local entry=$CACHE/$1-$2
	[[ -d $entry ]] || locked "$1-$2" fill_entry "$entry" "${@:3}" </dev/null >&2
	printf '%s\n' "$entry"
}

fill_entry() {
	local entry=$1 started=$SECONDS
	[[ ! -d $entry ]] || return 0
	say "Making ${entry##*/}"
	# A new name each time, because the children of a killed run may still be writing.
	rm -rf "$entry".partial.* 2>/dev/null || true
	partial=$(mktemp -d "$entry.partial.XXXXXX")
	trap 'rm -rf "$partial"' EXIT
	umask 022
	mkdir "$partial/out" "$partial/scratch"
	chmod 755 "$partial"
	OUT=$partial/out SCRATCH=$partial/scratch "${@:2}"
	mv -T "$partial/out" "$entry"
	say "Made ${entry##*/} in $((SECONDS - started)) s"
}

# recipe_key NAME [ARG...] hashes a recipe, its arguments, the files in its
# tools folder, and the libraries that it lists on a "# key:" line.
recipe_key() (
	cd "$HACK" || exit
	shopt -s nullglob
	local LC_ALL=C extra
	read -ra extra <<<"$(sed -n 's/^# key: //p' "recipes/$1")"
	{
		echo "$HOSTTYPE $*"
		cat "recipes/$1" "tools/$1"/* "${extra[@]}"
	} | digest
)

# recipe NAME [ARG...] prints the folder that hack/recipes/NAME makes.
recipe() {
	local key
	key=$(recipe_key "$@")
	cached "$1" "$key" "$HACK/recipes/$1" "${@:2}"
}

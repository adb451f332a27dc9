# shellcheck shell=bash
# Keeps the node image in an engine, and the base image in a store, up to date.

NODE_IMAGE=slipway/node:1
BASE_IMAGE=kubernetes:$DEFAULT_KUBERNETES

# ensure_node_image ENTRY imports the node-image recipe's result into the engine
# that `docker` reaches. The image's comment tells which result it came from.
ensure_node_image() {
	local made_from=${1##*/}
	[[ $(docker image inspect --format '{{.Comment}}' $NODE_IMAGE 2>/dev/null) != "$made_from" ]] || return 0
	say "Importing $NODE_IMAGE"
	docker import --message "$made_from" \
		--change 'CMD ["/sbin/init"]' \
		--change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
		- $NODE_IMAGE <"$1/root.tar" >/dev/null
}

# ensure_base_image PARTS makes the base image in the store of $SLIPWAY_HOME,
# again if the parts or the code that assembles them changed. An image that
# someone else put there is left alone.
ensure_base_image() {
	local store=default
	[[ -z ${SLIPWAY_HOME:-} ]] || store=$(realpath -m "$SLIPWAY_HOME" | digest)
	locked "store-$store" refresh_base_image "$1" "$CACHE/stores/$store"
}

refresh_base_image() {
	local parts=$1 stamp=$2 wanted
	wanted="${parts##*/} $(source_digest internal/image)"
	# Not `image inspect`, which reads every layer of an image that has not been unpacked.
	if [[ ! -e $stamp || $(<"$stamp") == "$wanted" ]] && [[ $(slipway image ls) == *$'\n'"$BASE_IMAGE "* ]]; then
		return 0
	fi
	say "Making $BASE_IMAGE"
	mkdir -p "${stamp%/*}"
	echo unfinished >"$stamp"
	slipway image base --from "$parts"
	echo "$wanted" >"$stamp"
}

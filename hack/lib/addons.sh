# shellcheck shell=bash
# Gathers a folder for `slipway image addon --from`, and keeps the add-ons' images in a store up to date.

ADDON_PARTS=(metallb metrics-server traefik)

# addon_parts prints the folder.
addon_parts() {
	local name key
	key=$({
		cat "$HACK/lib/addons.sh"
		for name in "${ADDON_PARTS[@]}" addon-modules debian-programs; do recipe_key "$name"; done
	} | digest)
	cached addon-parts "$key" gather_addon_parts
}

gather_addon_parts() {
	local name entry
	# Downloads go on beside the compiler.
	{ recipe addon-modules && recipe traefik; } >/dev/null &
	mkdir "$OUT"/{bin,lib}
	for name in "${ADDON_PARTS[@]}"; do
		entry=$(recipe "$name")
		add_part "$entry"
	done
	wait $!
	mv "$OUT/bin/controller" "$OUT/bin/metallb-controller"
	mv "$OUT/bin/speaker" "$OUT/bin/metallb-speaker"

	entry=$(recipe addon-modules)
	cp -rl "$entry/modules" "$OUT"
	# conda-forge's Traefik needs the loader, though no library.
	entry=$(recipe debian-programs)
	ln -L -t "$OUT/lib" "$entry"/lib/ld-linux*
}

# ensure_addon_images PARTS is ensure_base_image for the add-ons.
ensure_addon_images() {
	local store=default
	[[ -z ${SLIPWAY_HOME:-} ]] || store=$(realpath -m "$SLIPWAY_HOME" | digest)
	locked "store-$store" refresh_addon_images "$1" "$CACHE/stores/$store-addons"
}

refresh_addon_images() {
	local parts=$1 stamp=$2 wanted stored
	wanted="${parts##*/} $(source_digest internal/image/addonimage internal/apps/addon/pins.go)"
	stored=$(slipway image ls)
	if [[ -e $stamp && $(<"$stamp") == "$wanted" && $stored == *slipway/ingress:*slipway/load-balancer:*slipway/metrics:* ]]; then
		return 0
	fi
	say "Making the add-ons"
	mkdir -p "${stamp%/*}"
	rm -f "$stamp"
	slipway image addon --from "$parts"
	echo "$wanted" >"$stamp"
}

# shellcheck shell=bash
# Gathers what the recipes make into one folder for `slipway image base --from`.
source "$HACK/lib/apt.sh"
source "$HACK/lib/cache.sh"

DEFAULT_KUBERNETES=v1.34.3
BUILT_PARTS=(etcd coredns pause containerd runc cni helm registry local-path-provisioner kube-network-policies)

# parts [KUBERNETES_VERSION] prints the folder.
parts() {
	local version=${1:-$DEFAULT_KUBERNETES} name key
	key=$({
		cat "$HACK/lib/parts.sh"
		recipe_key kubernetes "$version"
		for name in "${BUILT_PARTS[@]}" debian-programs; do recipe_key "$name"; done
	} | digest)
	cached "parts-$version" "$key" gather_parts "$version"
}

gather_parts() {
	local name entry debian
	have go || die "Go is needed to build the parts: install it and try again"
	need readelf=binutils

	# Downloads go on beside the compiler.
	{ recipe kubernetes "$1" && recipe debian-programs; } >/dev/null &
	for name in "${BUILT_PARTS[@]}"; do recipe "$name" >/dev/null; done
	wait $!

	mkdir "$OUT"/{bin,cni,lib}
	entry=$(recipe kubernetes "$1")
	add_part "$entry"
	for name in "${BUILT_PARTS[@]}"; do
		entry=$(recipe "$name")
		add_part "$entry"
	done
	debian=$(recipe debian-programs)
	add_part "$debian"
	add_busybox "$debian/test/busybox"
	ln -t "$OUT/lib" "$debian"/lib/libxt_*.so
	add_libraries "$debian/lib" "$OUT"/bin/*
}

add_part() {
	local folder
	for folder in bin cni; do
		[[ ! -d $1/$folder ]] || ln -t "$OUT/$folder" "$1/$folder"/*
	done
	cat "$1/versions.yaml" >>"$OUT/versions.yaml"
}

# add_busybox PROGRAM adds what the provisioner makes and removes folders with.
add_busybox() {
	local banner
	banner=$("$1" --help)
	[[ $banner =~ ^BusyBox\ v([0-9.]+) ]] || die "$1 does not tell its version"
	ln "$1" "$OUT/bin/busybox"
	echo "busybox: ${BASH_REMATCH[1]}" >>"$OUT/versions.yaml"
}

# add_libraries FROM FILE... adds what the files load, directly or not. The C
# library names the loader as one of its own needs, so that comes along.
add_libraries() {
	local from=$1 file sonames soname
	for file in "${@:2}"; do
		sonames=$(LC_ALL=C readelf --dynamic "$file" 2>/dev/null | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
		for soname in $sonames; do
			[[ ! -e $OUT/lib/$soname ]] || continue
			[[ -e $from/$soname ]] || die "${file##*/} needs $soname, which the Debian packages lack"
			ln -L "$from/$soname" "$OUT/lib/$soname"
			add_libraries "$from" "$from/$soname"
		done
	done
}

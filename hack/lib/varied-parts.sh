# shellcheck shell=bash
# Variants of the lab's parts, for the tests outside CI.
source "$HACK/lib/parts.sh"

# varied_parts NAME FROM RECIPE prints a copy of the folder FROM that the function add_NAME has changed.
varied_parts() {
	local key
	key=$({ declare -f "add_$1" && echo "$2" && recipe_key "$3"; } | digest)
	cached "parts-$1" "$key" vary_parts "$@"
}

vary_parts() {
	local entry
	entry=$(recipe "$3")
	cp -al "$2"/. "$OUT"
	"add_$1" "$entry"
}

# release_parts VERSION prints parts whose etcd is of the minor version that upstream has for that release.
release_parts() {
	local from minor
	from=$(parts "$1")
	IFS=. read -r _ minor _ <<<"$1"
	if ((minor < 37)); then echo "$from"; else varied_parts newer_etcd "$from" newer-etcd; fi
}

add_newer_etcd() {
	ln -f "$1/etcd" "$OUT/bin/etcd"
	sed -i -e "s/^etcd: .*/etcd: $(<"$1/version")/" -e 's/^pause: .*/pause: "3.10.2"/' "$OUT/versions.yaml"
}

# with_proxy_modes FROM prints parts whose kube-proxy has all its modes.
with_proxy_modes() { varied_parts proxy_modes "$1" proxy-tools; }

add_proxy_modes() {
	ln "$1"/{ipset,modprobe} "$OUT/bin"
	cp -al "$1/xtables" "$OUT/lib"
	add_libraries "$1/lib" "$1"/{ipset,modprobe} "$1"/xtables/*
}

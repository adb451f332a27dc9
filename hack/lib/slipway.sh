# shellcheck shell=bash
# Builds this checkout's slipway when its sources have changed.

# source_digest PATH... hashes the files that can end up in the binary. This is
# much quicker than asking the go command whether anything is stale.
source_digest() (
	cd "$CHECKOUT" || exit
	find "$@" -name testdata -prune -o -type f ! -name '*_test.go' -print0 |
		LC_ALL=C sort -z | xargs -0r sha256sum | digest
)

# ensure_slipway DIR keeps DIR/slipway up to date.
ensure_slipway() {
	local wanted stamp=$1/.slipway-sources
	wanted=$(source_digest go.mod go.sum cmd pkg internal)
	[[ ! -x $1/slipway || ! -e $stamp || $(<"$stamp") != "$wanted" ]] || return 0
	say "Building slipway"
	GOGC=$QUICK_GOGC CGO_ENABLED=0 go build -C "$CHECKOUT" -o "$1/.slipway-new" ./cmd/slipway
	rm -f "$stamp"
	mv "$1/.slipway-new" "$1/slipway"
	echo "$wanted" >"$stamp"
}

# shellcheck shell=bash
# Builds upstream programs from the tools module in the current folder.

export GOWORK=off CGO_ENABLED=0

module_version() { go list -m -f '{{.Version}}' "$1"; }

# go_build OUTPUT LDFLAGS [FLAG...] PACKAGE... builds small, reproducible binaries.
go_build() {
	GOGC=$QUICK_GOGC GOFLAGS="${GOFLAGS:-} $QUICK_GOFLAGS" go build -buildvcs=false -o "$1" -ldflags "-s -w $2" "${@:3}"
}

# shellcheck shell=bash
# What every script in hack/ starts with: strict mode, locations, messages, locks.
set -euo pipefail
shopt -s inherit_errexit

HACK=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck disable=SC2034 # used by the scripts that source this file
CHECKOUT=${HACK%/*}
CACHE=$(realpath -m "${SLIPWAY_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/slipway-dev}")
source "$HACK/lib/go-settings.sh"

say() { printf '%s\n' "$*" >&2; }

die() {
	say "${0##*/}: $*"
	exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		have sudo || die "$1 needs root: install sudo, or run as root"
		sudo -- "$@"
	fi
}

# digest prints a short hash of its standard input.
digest() { sha256sum | cut -c1-12; }

# locked NAME COMMAND... runs a command or function while no other caller holds
# NAME. The command does not inherit the lock, so a daemon cannot keep it.
locked() {
	mkdir -p "$CACHE/locks"
	(
		flock 9
		("${@:2}") 9>&-
	) 9>"$CACHE/locks/$1"
}

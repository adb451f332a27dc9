# shellcheck shell=bash
# The assertions of a scenario. Each prints PASS or FAIL, and the scenario goes on.

failures=0

# check WHAT COMMAND... passes if the command does. Inside it, `set -e` is off.
check() {
	if "${@:2}"; then
		echo "PASS $1"
	else
		echo "FAIL $1"
		failures=$((failures + 1))
	fi
}

# prints WANTED COMMAND... succeeds if the command does, with just that output.
prints() {
	local got
	got=$("${@:2}") || return
	[[ $got != "$1" ]] || return 0
	say "wanted '$1', got '$got'"
	return 1
}

# verdict ends a scenario.
verdict() {
	((failures == 0)) || die "failed checks: $failures"
}

# shellcheck shell=bash
# What scenarios share. Each check prints PASS or FAIL, and the scenario goes on.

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

# eventually COMMAND... repeats a command until it succeeds, for up to ten minutes.
eventually() {
	local deadline=$((SECONDS + 600))
	while ((SECONDS < deadline)); do
		! "$@" 2>/dev/null || return 0
		sleep 5
	done
	"$@"
}

# apply_changes [FLAG...] applies the Clusterfile on its input, and prints whether that changed anything.
apply_changes() {
	guest slipway apply --offline --keep-on-failure --timeout 40m -o json -f - "$@" |
		jq -c 'if has("error") then .error else .changed end'
}

# node_field NODE JSONPATH prints a part of a Node of the cluster "vm".
node_field() { guest kubectl --context slipway-vm get node "$1" -o "jsonpath=$2"; }

# verdict ends a scenario.
verdict() {
	((failures == 0)) || die "failed checks: $failures"
}

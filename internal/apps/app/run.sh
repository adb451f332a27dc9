#!/bin/sh
# Runs a program of the user's in the folder $1, once any that a killed run left has ended. The
# first line of stdin is the program, and each further one a NAME=value, all in base64. So no
# process has any of it as an argument. Only variables that a shell may refuse to set follow
# the kubeconfig $2.
set -eu
# The base's kubectl and helm come before any that the host had.
PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH
state=/var/lib/slipway
exec 2>&1
cd "$1"
kubeconfig=$2

program=$(mktemp)
trap 'rm -f "$program"' EXIT
trap 'trap "" HUP INT PIPE TERM; exit 1' HUP INT PIPE TERM
read -r line
printf %s "$line" | base64 -d >"$program"

shift 2
set -- -- /usr/bin/env "$@"
while read -r line; do
	# The dot keeps line breaks at the end.
	entry=$(printf %s "$line" | base64 -d && echo .)
	set -- "${entry%.}" "$@"
done
set -- HOME=/root "PATH=$PATH" "$@"
if [ -f "$kubeconfig" ]; then
	set -- "KUBECONFIG=$kubeconfig" HELM_CACHE_HOME=$state/helm/cache "$@"
fi

if [ -d $state/images ]; then
	exec 8<$state/images
	flock 8
fi
interpreter=$(sed -n '1s/^#! *//p' "$program")
[ -n "$interpreter" ] || interpreter=$(command -v bash || echo /bin/sh)

start() (
	# In the parameters, these are safe from variables of the same name.
	while [ "$1" != -- ]; do
		export "${1?}"
		shift
	done
	shift
	# This exempts the cluster's own addresses from a proxy.
	if [ -f /etc/slipway/proxy.env ]; then
		set -a
		# shellcheck disable=SC1091 # written by Bootstrap
		. /etc/slipway/proxy.env
	fi
	exec "$@" </dev/null 8<&-
)
set -f
# shellcheck disable=SC2086 # an interpreter may have arguments
start "$@" $interpreter "$program"

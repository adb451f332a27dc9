#!/bin/sh
# Succeeds if something accepts a connection at the address $1 and the port $2.
# shellcheck disable=SC2016 # for the inner shell
timeout 2 bash --norc -p -c ': <"/dev/tcp/$0/$1"' "$1" "$2" 2>/dev/null

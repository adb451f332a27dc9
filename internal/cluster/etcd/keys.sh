#!/bin/sh
# Prints the names of the keys under which the database in the folder $1 has values.
set -eu
export LC_ALL=C
grep -saoE 'k8s:enc:[a-z]+:v[12]:[[:alnum:]._-]+:' "$1/member/snap/db" | cut -d: -f5 | sort -u

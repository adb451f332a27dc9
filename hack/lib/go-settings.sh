# shellcheck shell=bash disable=SC2034
# The Makefile reads this file too, so it has only plain assignments.

# The compiler is quicker with more memory.
QUICK_GOGC=300
# It is also quicker without debug data. Builds share the build cache only if these flags agree.
QUICK_GOFLAGS="-trimpath -gcflags=all=-dwarf=false"

# shellcheck shell=bash
# Builds Kubernetes from its Go module. The tools module is made on the spot,
# because the version is an argument; Go's checksum database vouches for it.

# build_kubernetes VERSION PROGRAM... builds into $OUT/bin.
build_kubernetes() (
	local version=$1 programs=("${@:2}") major minor upstream staging package ldflags=""
	IFS=. read -r major minor _ <<<"${version#v}"

	mkdir "$SCRATCH/module"
	cd "$SCRATCH/module" || exit
	go mod init kubernetes
	upstream=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$version")
	go mod edit -require "k8s.io/kubernetes@$version"
	# Upstream finds these modules in its own tree. Each is published as v0.MINOR.PATCH.
	while read -r staging; do
		go mod edit -replace "$staging=$staging@v0.${version#v*.}"
	done < <(awk '$2 == "=>" && $3 ~ /^\.\/staging\// { print $1 }' "$upstream")
	# Keep the Go behaviour that this release was tested with.
	grep '^godebug ' "$upstream" >>go.mod || true

	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		ldflags+=" -X $package.gitVersion=$version -X $package.gitMajor=$major -X $package.gitMinor=$minor"
		ldflags+=" -X $package.gitTreeState=archive -X $package.gitCommit="
	done
	go_build "$OUT/bin/" "$ldflags" -mod=mod -tags selinux,notest,grpcnotrace \
		"${programs[@]/#/k8s.io/kubernetes/cmd/}"
)

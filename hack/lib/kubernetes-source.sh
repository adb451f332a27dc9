# shellcheck shell=bash
# Builds Kubernetes from its Go module. The tools module is made on the spot,
# because the version is an argument; Go's checksum database vouches for it.

# enter_kubernetes_module VERSION makes the tools module and goes into it.
enter_kubernetes_module() {
	local version=$1 upstream staging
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
}

# kubernetes_ldflags VERSION prints the flags that tell a program its version.
kubernetes_ldflags() {
	local version=$1 major minor package
	IFS=. read -r major minor _ <<<"${version#v}"
	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		printf ' -X %s' "$package".{gitVersion="$version",gitMajor="$major",gitMinor="$minor",gitTreeState=archive,gitCommit=}
	done
}

# build_kubernetes VERSION PROGRAM... builds into $OUT/bin.
build_kubernetes() (
	local version=$1 programs=("${@:2}")
	enter_kubernetes_module "$version"
	go_build "$OUT/bin/" "$(kubernetes_ldflags "$version")" -mod=mod -tags selinux,notest,grpcnotrace \
		"${programs[@]/#/k8s.io/kubernetes/cmd/}"
)

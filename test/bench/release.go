//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// linkReleasedParts links the parts in $1 into $2, but for those that the release does not know.
const linkReleasedParts = `
cp -as "$1" "$2"
cd "$2"
rm versions.yaml bin/kube-network-policies bin/keepalived bin/xtables-nft-multi bin/policy-openssl
grep -v -e ^kube-network-policies: -e ^keepalived: "$1/versions.yaml" >versions.yaml
`

// released is the released program, with a store of its own and the base that it makes of the same parts.
func released(workers int) side {
	return func(ctx context.Context, lab *lab) (contender, error) {
		parts := filepath.Join(lab.scratch, "released-parts")
		if _, err := command(ctx, nil, "sh", "-ec", linkReleasedParts, "sh", os.Getenv("LAB_PARTS"), parts); err != nil {
			return contender{}, err
		}
		program := []string{"env", "SLIPWAY_HOME=" + filepath.Join(lab.scratch, "release"), filepath.Join(os.Getenv("BENCH_RELEASE"), "bin/slipway")}
		_, err := command(ctx, nil, slices.Concat(program, []string{"image", "base", "--from", parts})...)
		return programMaker("release", program, lab, lab.cluster("release", workers)), err
	}
}

//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway/slipway/test/internal/releaseparts"
)

// released is the released program, with a store of its own and the base that it makes of the same parts.
func released(workers int) side {
	return func(ctx context.Context, lab *lab) (contender, error) {
		parts := filepath.Join(lab.scratch, "released-parts")
		if err := releaseparts.Link(ctx, os.Getenv("LAB_PARTS"), parts); err != nil {
			return contender{}, err
		}
		program := []string{"env", "SLIPWAY_HOME=" + filepath.Join(lab.scratch, "release"), filepath.Join(os.Getenv("BENCH_RELEASE"), "bin/slipway")}
		_, err := command(ctx, nil, slices.Concat(program, []string{"image", "base", "--from", parts})...)
		return programMaker("release", program, lab, lab.cluster("release", workers)), err
	}
}

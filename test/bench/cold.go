//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/slipway/slipway/internal/drivers/engine"
)

// The lab's engine is shared, so it is not emptied. Instead each side has images that share no
// layer with any other, and these leave the engine before each run.

const coldClusterfile = `apiVersion: slipway/v1
kind: Cluster
metadata: {name: %[1]s}
spec:
  image: [%[2]q]
  hosts:
    - {roles: [master], container: {image: %[3]q}}
    - {roles: [node], container: {image: %[3]q, count: %[4]d}}
`

func coldSlipway(ctx context.Context, lab *lab) (contender, error) {
	made, nodeImage := lab.cluster("slipway", 2), lab.name("slipway")+":node"
	file, archive := filepath.Join(lab.scratch, "Clusterfile"), filepath.Join(lab.scratch, "slipway.tar")
	home := filepath.Join(lab.scratch, "cold-home")
	if err := os.WriteFile(file, fmt.Appendf(nil, coldClusterfile, made.name, labBase, nodeImage, made.nodes-1), 0o644); err != nil {
		return contender{}, err
	}
	lab.removeLater("docker", "rmi", nodeImage)
	if _, err := command(ctx, nil, lab.file("copy-image.sh"), engine.DefaultNodeImage, nodeImage); err != nil {
		return contender{}, err
	}
	// save also puts the node image into the store that it reads, so it gets a copy of the lab's base.
	program := []string{"env", "SLIPWAY_HOME=" + home, "slipway"}
	if err := commandsInTurn(ctx,
		slices.Concat(program, []string{"image", "base", "--from", os.Getenv("LAB_PARTS")}),
		slices.Concat(program, []string{"image", "save", "--offline", "-f", file, "--to", archive}),
	); err != nil {
		return contender{}, err
	}

	which := []string{"-f", file, "--kubeconfig", made.kubeconfig}
	warm := clusterMaker("slipway", lab, made,
		slices.Concat(program, []string{"apply", "--offline"}, which),
		slices.Concat(program, []string{"reset", "--yes"}, which))
	return fromArchive(ctx, warm, slices.Concat(program, []string{"image", "load", archive}), func(ctx context.Context) error {
		return errors.Join(os.RemoveAll(home), removeImages(ctx, "label=io.slipway.cache="+nodeImage), removeImages(ctx, "reference="+nodeImage))
	})
}

func coldKind(ctx context.Context, lab *lab) (contender, error) {
	warm, err := kindMaker(ctx, lab, 2)
	if err != nil {
		return contender{}, err
	}
	archive := filepath.Join(lab.scratch, "kind.tar")
	if _, err := command(ctx, nil, "docker", "save", "--output", archive, lab.kindImage()); err != nil {
		return contender{}, err
	}
	return fromArchive(ctx, warm, []string{"docker", "load", "--input", archive}, func(ctx context.Context) error {
		_, _ = command(ctx, nil, "docker", "network", "rm", lab.kindNetwork()) // absent until kind has run
		return removeImages(ctx, "reference="+lab.kindImage())
	})
}

// fromArchive returns a contender that runs load before the work of warm. forget removes what
// those two leave behind, now and after each run.
func fromArchive(ctx context.Context, warm contender, load []string, forget func(context.Context) error) (contender, error) {
	empty := func(ctx context.Context) error {
		defer syscall.Sync() // or the writing would fall into a timed run
		return forget(ctx)
	}
	return contender{
		name: warm.name,
		work: func(ctx context.Context) error {
			if _, err := command(ctx, nil, load...); err != nil {
				return err
			}
			return warm.work(ctx)
		},
		teardown: func(ctx context.Context) error { return errors.Join(warm.teardown(ctx), empty(ctx)) },
	}, empty(ctx)
}

// removeImages removes the images that pass one of docker's filters.
func removeImages(ctx context.Context, filter string) error {
	listed, err := command(ctx, nil, "docker", "images", "--quiet", "--filter", filter)
	if err != nil || listed == "" {
		return err
	}
	_, err = command(ctx, nil, slices.Concat([]string{"docker", "rmi"}, strings.Fields(listed))...)
	return err
}

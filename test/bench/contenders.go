//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/slipway/slipway/internal/engine"
)

// clusterMaker is the contender that runs create and waits until the cluster is usable.
func clusterMaker(name string, lab *lab, made cluster, create, remove []string) contender {
	return contender{
		name: name,
		work: func(ctx context.Context) error {
			if _, err := command(ctx, nil, create...); err != nil {
				return err
			}
			return awaitUsable(ctx, made, lab.probeImage)
		},
		teardown: func(ctx context.Context) error {
			_, err := command(ctx, nil, remove...)
			return err
		},
	}
}

func slipway(_ context.Context, lab *lab) (contender, error) {
	return slipwayMaker(lab, lab.cluster("slipway")), nil
}

func slipwayMaker(lab *lab, made cluster) contender {
	which := []string{"--cluster", made.name, "--kubeconfig", made.kubeconfig}
	return clusterMaker("slipway", lab, made,
		slices.Concat([]string{"slipway", "apply", "--offline", "--masters", "1", "--nodes", "2"}, which),
		slices.Concat([]string{"slipway", "reset", "--yes"}, which))
}

func plainKubeadm(ctx context.Context, lab *lab) (contender, error) {
	return kubeadmOn(ctx, lab, engine.DefaultNodeImage)
}

// preparedKubeadm starts from the very image that Slipway's nodes do, which one of them reveals.
func preparedKubeadm(ctx context.Context, lab *lab) (contender, error) {
	var nodeImage string
	made := lab.cluster("slipway")
	sample := slipwayMaker(lab, made)
	create := sample.work
	sample.work = func(ctx context.Context) (err error) {
		if err := create(ctx); err != nil {
			return err
		}
		nodeImage, err = command(ctx, nil, "docker", "inspect", "--format", "{{.Image}}", made.firstWorker())
		return err
	}
	if _, err := sample.runOnce(ctx); err != nil {
		return contender{}, fmt.Errorf("find Slipway's cached node image: %w", err)
	}
	return kubeadmOn(ctx, lab, nodeImage)
}

func kubeadmOn(ctx context.Context, lab *lab, nodeImage string) (contender, error) {
	parts := filepath.Join(lab.scratch, "parts")
	if err := unpackParts(ctx, lab.checkout, parts); err != nil {
		return contender{}, fmt.Errorf("unpack the base image: %w", err)
	}
	made := lab.cluster("kubeadm")
	script := filepath.Join(lab.checkout, "test/bench/plain-kubeadm.sh")
	return clusterMaker("kubeadm", lab, made,
		[]string{script, "up", made.name, nodeImage, parts, made.kubeconfig},
		[]string{script, "down", made.name}), nil
}

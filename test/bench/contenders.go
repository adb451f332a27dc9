//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/slipway/slipway/internal/drivers/engine"
)

// clusterMaker is the contender that runs create and waits until the cluster is usable.
func clusterMaker(name string, lab *lab, made cluster, create, remove []string) contender {
	return contender{
		name: name,
		work: func(ctx context.Context) error {
			return lab.untilUsable(ctx, made, create...)
		},
		teardown: func(ctx context.Context) error {
			_, err := command(ctx, nil, remove...)
			return err
		},
	}
}

// slipway makes one cluster beforehand, since only a machine's second prepares the node image.
func slipway(workers int) side {
	return func(ctx context.Context, lab *lab) (contender, error) {
		maker := slipwayMaker(lab, lab.cluster("slipway", workers))
		_, err := maker.runOnce(ctx)
		return maker, err
	}
}

func slipwayMaker(lab *lab, made cluster) contender {
	return programMaker("slipway", []string{"slipway"}, lab, made)
}

// programMaker takes the words that start a Slipway program.
func programMaker(name string, program []string, lab *lab, made cluster) contender {
	which := []string{"--cluster", made.name, "--kubeconfig", made.kubeconfig}
	return clusterMaker(name, lab, made,
		slices.Concat(program, []string{"apply", "--offline", "--masters", "1", "--nodes", strconv.Itoa(made.nodes - 1)}, which),
		slices.Concat(program, []string{"reset", "--yes"}, which))
}

// withoutPolicy is a default cluster but for the enforcer of NetworkPolicy.
func withoutPolicy(workers int) side {
	const clusterfile = `{apiVersion: slipway/v1, kind: Cluster, metadata: {name: %s}, spec: {image: [%s], network: {policy: "off"},
  hosts: [{roles: [master], container: {}}, {roles: [node], container: {count: %d}}]}}`
	return func(_ context.Context, lab *lab) (contender, error) {
		made, file := lab.cluster("open", workers), filepath.Join(lab.scratch, "open.yaml")
		which := []string{"--file", file, "--kubeconfig", made.kubeconfig}
		return clusterMaker("without policy", lab, made,
			append([]string{"slipway", "apply", "--offline"}, which...),
			append([]string{"slipway", "reset", "--yes"}, which...),
		), os.WriteFile(file, fmt.Appendf(nil, clusterfile, made.name, labBase, workers), 0o600)
	}
}

func plainKubeadm(ctx context.Context, lab *lab) (contender, error) {
	return kubeadmOn(ctx, lab, engine.DefaultNodeImage)
}

// preparedKubeadm starts from the very image that Slipway's nodes do, which one of them reveals.
func preparedKubeadm(ctx context.Context, lab *lab) (contender, error) {
	var nodeImage string
	made := lab.cluster("slipway", 2)
	sample, err := slipway(2)(ctx, lab)
	if err != nil {
		return contender{}, err
	}
	create := sample.work
	sample.work = func(ctx context.Context) (err error) {
		if err := create(ctx); err != nil {
			return err
		}
		nodeImage, err = command(ctx, nil, "docker", "inspect", "--format", "{{.Image}}", made.probe.container)
		return err
	}
	if _, err := sample.runOnce(ctx); err != nil {
		return contender{}, fmt.Errorf("find Slipway's cached node image: %w", err)
	}
	return kubeadmOn(ctx, lab, nodeImage)
}

func kubeadmOn(ctx context.Context, lab *lab, nodeImage string) (contender, error) {
	parts, _, err := lab.unpackParts(ctx, labBase)
	if err != nil {
		return contender{}, err
	}
	made := lab.cluster("kubeadm", 2)
	script := lab.file("kubeadm/containers.sh")
	return clusterMaker("kubeadm", lab, made,
		[]string{script, "up", made.name, nodeImage, parts, made.kubeconfig},
		[]string{script, "down", made.name}), nil
}

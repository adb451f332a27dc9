//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// delivery prepares a version as its maker would, and returns the commands that its user runs.
type delivery func(context.Context, application) (commands [][]string, _ error)

// updater makes a cluster that stays for the whole row, with version 1. Each run brings the next.
func updater(ctx context.Context, lab *lab, maker contender, made cluster, deliver delivery) (contender, error) {
	var next application
	var commands [][]string
	c := contender{
		name: maker.name,
		setUp: func(ctx context.Context) (err error) {
			defer syscall.Sync() // or the writing would fall into a timed run
			if next, err = lab.writeApplication(next.version + 1); err == nil {
				commands, err = deliver(ctx, next)
			}
			return err
		},
		work: func(ctx context.Context) error {
			if err := commandsInTurn(ctx, commands...); err != nil {
				return err
			}
			return next.awaitAnswer(ctx, made)
		},
	}
	lab.later(maker.teardown)
	if _, err := maker.timeWork(ctx); err != nil {
		return c, err
	}
	if err := removeProbe(ctx, made); err != nil {
		return c, err
	}
	_, err := c.runOnce(ctx)
	return c, err
}

func slipwayUpdate(ctx context.Context, lab *lab) (contender, error) {
	const clusterfile = `{apiVersion: slipway/v1, kind: Cluster, metadata: {name: %s}, spec: {image: [%q, %q],
  hosts: [{roles: [master], container: {}}, {roles: [node], container: {count: %d}}]}}`
	made, file := lab.cluster("slipway", 2), filepath.Join(lab.scratch, "Clusterfile")
	outside := []string{"env", "SLIPWAY_HOME=" + filepath.Join(lab.scratch, "maker"), "slipway", "image"}
	var since, loaded []string
	// An image stays for as long as its cluster does.
	lab.later(func(ctx context.Context) error {
		return commandsInTurn(ctx, append([]string{"slipway", "image", "rm"}, loaded...))
	})
	return updater(ctx, lab, slipwayMaker(lab, made), made, func(ctx context.Context, app application) ([][]string, error) {
		name, archive := fmt.Sprint(lab.name("app"), ":", app.version), filepath.Join(lab.scratch, fmt.Sprintf("update-%d.tar", app.version))
		if err := commandsInTurn(ctx,
			slices.Concat(outside, []string{"build", "--tag", name, app.root}),
			slices.Concat(outside, []string{"save", name, "--to", archive}, since),
		); err != nil {
			return nil, err
		}
		since, loaded = []string{"--since", archive}, append(loaded, name)
		return [][]string{
			{"slipway", "image", "load", archive},
			{"slipway", "apply", "--offline", "--file", file, "--kubeconfig", made.kubeconfig},
		}, os.WriteFile(file, fmt.Appendf(nil, clusterfile, made.name, labBase, name, made.nodes-1), 0o600)
	})
}

func kindUpdate(ctx context.Context, lab *lab) (contender, error) {
	maker, err := kindMaker(ctx, lab, 2)
	if err != nil {
		return contender{}, err
	}
	made, helm := lab.kindCluster(2), filepath.Join(os.Getenv("LAB_PARTS"), "bin/helm")
	// Slipway's pods run only on workers too.
	workers := fmt.Sprintf("%[1]s-worker,%[1]s-worker2", made.name)
	return updater(ctx, lab, maker, made, func(_ context.Context, app application) ([][]string, error) {
		lab.removeLater("docker", "rmi", app.image)
		return [][]string{
			{"docker", "load", "--input", app.archive()},
			lab.kind("load", "docker-image", app.image, "--name", made.name, "--nodes", workers),
			{helm, "upgrade", "--install", "--wait", "web", app.chart(), "--kubeconfig", made.kubeconfig},
		}, nil
	})
}

//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"text/template"
)

func kind(workers int) side {
	return func(ctx context.Context, lab *lab) (contender, error) { return kindMaker(ctx, lab, workers) }
}

// kindImage names the node image that kindMaker makes, and kindNetwork the network that kind
// makes and then keeps.
func (l *lab) kindImage() string   { return l.name("kind") + ":node" }
func (l *lab) kindNetwork() string { return l.name("kind") }

func kindMaker(ctx context.Context, lab *lab, workers int) (contender, error) {
	recipe, files := os.Getenv("BENCH_KIND"), lab.file("kind")
	if recipe == "" {
		return contender{}, errors.New("kind is not built: use `make bench`")
	}
	parts, release, err := lab.unpackParts(ctx, labBase)
	if err != nil {
		return contender{}, err
	}
	lab.removeLater("docker", "network", "rm", lab.kindNetwork())
	lab.removeLater("docker", "rmi", lab.kindImage())
	if _, err := command(ctx, nil, filepath.Join(files, "make-image.sh"),
		lab.kindImage(), filepath.Join(recipe, "root.tar"), parts, release.Kubernetes, release.Pause); err != nil {
		return contender{}, fmt.Errorf("make kind's node image: %w", err)
	}
	config := filepath.Join(lab.scratch, "kind.yaml")
	if err := writeKindConfig(config, filepath.Join(files, "config.yaml.tmpl"), release, workers); err != nil {
		return contender{}, err
	}
	syscall.Sync() // or the writing would fall into a timed run

	made := lab.kindCluster(workers)
	return clusterMaker("kind", lab, made,
		lab.kind("create", "cluster", "--config", config, "--image", lab.kindImage(), "--name", made.name, "--kubeconfig", made.kubeconfig),
		lab.kind("delete", "cluster", "--name", made.name, "--kubeconfig", made.kubeconfig)), nil
}

func (l *lab) kindCluster(workers int) cluster {
	made := l.cluster("kind", workers)
	if made.probe = containerNode(made.name + "-worker"); workers == 0 {
		made.probe = containerNode(made.name + "-control-plane")
	}
	return made
}

// kind is a command of that program.
func (l *lab) kind(words ...string) []string {
	return append([]string{
		"env", "PATH=" + l.file("kind/bin") + ":" + os.Getenv("PATH"),
		"KIND_EXPERIMENTAL_DOCKER_NETWORK=" + l.kindNetwork(), filepath.Join(os.Getenv("BENCH_KIND"), "bin/kind"),
	}, words...)
}

func writeKindConfig(file, templateFile string, from release, workers int) error {
	config, err := template.ParseFiles(templateFile)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := config.Execute(&out, struct {
		release
		Workers int
	}{from, workers}); err != nil {
		return err
	}
	return os.WriteFile(file, out.Bytes(), 0o644)
}

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway/slipway/test/internal/labhost"
)

const (
	// clusterName is also the tag of its SSH hosts.
	clusterName  = "chaos"
	olderVersion = "v1.33.4"
	newerVersion = "v1.34.3"
)

// machine is a node, or is to be one.
type machine struct {
	name, container string
	master          bool
	// address and bare, its listing before Slipway came, are an SSH host's.
	address, bare string
}

// label is what Slipway's events and flags call the machine.
func (m machine) label() string { return cmp.Or(m.address, m.name) }

// cluster is what a chain has made so far.
type cluster struct {
	// dir has the Clusterfile, the kubeconfig, the logs, and a home that shares the lab's images.
	dir        string
	containers bool
	shape
	// machines are the first master, the worker, and the further masters. nodes should be in the cluster.
	machines, nodes []machine
	version         string
	// objects are the ConfigMaps that the API has accepted.
	objects []string
	writes  int
	volume  volume
}

func (c *cluster) path(name ...string) string {
	return filepath.Join(append([]string{c.dir}, name...)...)
}

func (c *cluster) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "SLIPWAY_HOME="+c.path("home"), "KUBECONFIG="+c.path("kubeconfig"), "HOME="+c.dir, "SSH_AUTH_SOCK=")
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args[:min(len(cmd.Args), 4)], " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// run returns the output of a command that is about this cluster.
func (c *cluster) run(ctx context.Context, argv ...string) (string, error) {
	return output(c.command(ctx, argv...))
}

func docker(ctx context.Context, args ...string) (string, error) {
	return output(exec.CommandContext(ctx, "docker", args...))
}

// prepare does all that comes before the first apply.
func (c *cluster) prepare(ctx context.Context) error {
	if err := errors.Join(c.makeHome(), c.destroy()); err != nil {
		return err
	}
	if _, err := c.run(ctx, "slipway", "image", "inspect", "kubernetes:"+c.version); err != nil {
		if _, err := c.run(ctx, "slipway", "image", "base", "--from", os.Getenv("LAB_OLDER_PARTS")); err != nil {
			return err
		}
	}
	if c.containers {
		for i, suffix := range []string{"master-1", "node-1", "master-2", "master-3"}[:c.size] {
			name := clusterName + "-" + suffix
			c.machines = append(c.machines, machine{name: name, container: name, master: i != 1})
		}
	} else {
		var err error
		if c.machines, err = startHosts(ctx, c.size); err != nil {
			return err
		}
		for i := range c.machines {
			c.machines[i].master = i != 1
		}
	}
	file := fmt.Sprintf("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: %s}\nspec:\n  image: [kubernetes:%s]\n  ssh: {pk: %q}\n  hosts:\n",
		clusterName, c.version, os.Getenv("LAB_SSH_KEY"))
	for _, founder := range c.machines[:c.founders] {
		role, place := "node", "container: {}"
		if founder.master {
			role = "master"
		}
		if !c.containers {
			place = "ips: [" + founder.address + "]"
		}
		file += fmt.Sprintf("    - {roles: [%s], %s}\n", role, place)
	}
	return os.WriteFile(c.path("Clusterfile"), []byte(file), 0o600)
}

func (c *cluster) makeHome() error {
	err := os.Mkdir(c.path("home"), 0o700)
	for _, name := range []string{"images", "cache"} {
		shared := filepath.Join(os.Getenv("SLIPWAY_HOME"), name)
		err = errors.Join(err, os.MkdirAll(shared, 0o700), os.Symlink(shared, c.path("home", name)))
	}
	return err
}

func startHosts(ctx context.Context, count int) (hosts []machine, err error) {
	addresses, err := output(exec.CommandContext(ctx, "hack/lab", "hosts", strconv.Itoa(count), "--tag", clusterName))
	if err != nil {
		return nil, err
	}
	for address := range strings.FieldsSeq(addresses) {
		host := machine{container: labhost.Container(address), address: address}
		if err := awaitBoot(ctx, host); err != nil {
			return nil, err
		}
		if host.name, err = docker(ctx, "exec", host.container, "uname", "-n"); err != nil {
			return nil, err
		}
		if host.bare, err = labhost.Listing(ctx, address); err != nil {
			return nil, err
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// destroy removes the machines of this chain, or of one that was killed. With an empty home, reset
// looks only in the engine.
func (c *cluster) destroy() error {
	cmd := c.command(context.Background(), "slipway", "reset", "--yes", "--cluster", clusterName)
	cmd.Env = append(cmd.Env, "SLIPWAY_HOME="+c.path("empty-home"), "KUBECONFIG="+c.path("empty-kubeconfig"))
	_, err := output(cmd)
	return errors.Join(err, labhost.RemoveTagged(clusterName))
}

// scaleFlags names machines by their labels, or gives their counts.
func scaleFlags(machines []machine, counts bool) (flags []string) {
	for _, flag := range []string{"--masters", "--nodes"} {
		var labels []string
		for _, m := range machines {
			if m.master == (flag == "--masters") {
				labels = append(labels, m.label())
			}
		}
		switch {
		case len(labels) == 0:
		case counts:
			flags = append(flags, flag, strconv.Itoa(len(labels)))
		default:
			flags = append(flags, flag, strings.Join(labels, ","))
		}
	}
	return flags
}

func without(machines, others []machine) []machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m machine) bool { return slices.Contains(others, m) })
}

func mastersOf(machines []machine) []machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m machine) bool { return !m.master })
}

func labels(machines []machine) string {
	var all []string
	for _, m := range machines {
		all = append(all, m.label())
	}
	return strings.Join(all, ", ")
}

//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/processor"
)

// fleet is bare SSH hosts in the lab, the masters first. Each start brings new ones.
type fleet struct {
	lab              *lab
	masters, workers int
	addresses        []string
}

func (f *fleet) tag() string { return f.lab.name("host") }

// home is a $SLIPWAY_HOME that has the lab's images, and knows no earlier host at these addresses.
func (f *fleet) home() home.Dir { return home.Dir(filepath.Join(f.lab.scratch, "home")) }

func (f *fleet) start(ctx context.Context) error {
	defer syscall.Sync() // or the writing would fall into a timed run
	started, err := command(ctx, nil, filepath.Join(f.lab.checkout, "hack/lab"), "hosts", strconv.Itoa(f.masters+f.workers), "--tag", f.tag())
	if err != nil {
		return err
	}
	f.addresses = strings.Fields(started)
	return errors.Join(os.Mkdir(string(f.home()), 0o700), os.Symlink(home.Find("").Images(), f.home().Images()))
}

func (f *fleet) remove(ctx context.Context) error {
	listed, err := command(ctx, nil, "docker", "ps", "--all", "--quiet", "--filter", "label=io.slipway.lab-host="+f.tag())
	if listed != "" {
		_, err = command(ctx, nil, slices.Concat([]string{"docker", "rm", "--force", "--volumes"}, strings.Fields(listed))...)
	}
	return errors.Join(err, os.RemoveAll(string(f.home())))
}

// last is the host with the highest address, named as hack/lab names it.
func (f *fleet) last() node {
	address := f.addresses[len(f.addresses)-1]
	return node{name: "host-" + strings.Join(strings.Split(address, ".")[2:], "-"), container: "lab-host-" + address}
}

func (f *fleet) cluster() cluster {
	return cluster{name: f.lab.name("ssh"), kubeconfig: filepath.Join(string(f.home()), "kubeconfig"), nodes: len(f.addresses), probe: f.last()}
}

// slipway is a command for the hosts' cluster, with none of the user's own SSH settings.
func (f *fleet) slipway(words ...string) []string {
	made := f.cluster()
	return slices.Concat([]string{"env", "SLIPWAY_HOME=" + string(f.home()), "HOME=" + string(f.home()), "SSH_AUTH_SOCK=", "slipway"}, words,
		[]string{"--offline", "-o", "json", "--cluster", made.name, "--kubeconfig", made.kubeconfig, "--ssh-key", os.Getenv("LAB_SSH_KEY")})
}

// applyArgs is `slipway apply` for some addresses.
func (f *fleet) applyArgs(masters, workers []string) []string {
	return f.slipway("apply", "--masters", strings.Join(masters, ","), "--nodes", strings.Join(workers, ","))
}

func (f *fleet) applyAll() []string {
	return f.applyArgs(f.addresses[:f.masters], f.addresses[f.masters:])
}

func (f *fleet) apply(ctx context.Context) (processor.Result, error) {
	return slipwayResult(ctx, f.applyAll()...)
}

// install has Slipway make a usable cluster of the hosts.
func (f *fleet) install(ctx context.Context) error {
	return f.lab.untilUsable(ctx, f.cluster(), f.applyAll()...)
}

// kubeadm is a script of plain kubeadm steps for the hosts.
func (f *fleet) kubeadm(script, parts string) []string {
	return append([]string{f.lab.file("kubeadm/" + script), parts, f.cluster().kubeconfig, strconv.Itoa(f.masters)}, f.addresses...)
}

// contender times work on new hosts.
func (f *fleet) contender(name string, work func(context.Context) error) contender {
	return contender{name: name, setUp: f.start, work: work, teardown: f.remove}
}

// slipwayResult runs a command that has `-o json`.
func slipwayResult(ctx context.Context, argv ...string) (result processor.Result, err error) {
	printed, err := command(ctx, nil, argv...)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal([]byte(printed), &result); err != nil {
		return result, fmt.Errorf("read slipway's result: %w", err)
	}
	return result, nil
}

package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/infradriver"
)

// InventoryQuestions asks for no more than ReadInventory needs.
func InventoryQuestions() facts.Questions { return facts.Questions{Contents: []string{inventoryPath}} }

// Uninstall removes all that the inventory lists, restores what was there before, and checks
// the result. It leaves the spared paths whole, and no other volume. The inventory goes last, so it
// can be cut off and repeated.
func Uninstall(ctx context.Context, node infradriver.Node, inventory Inventory, spared []string, progress Progress) error {
	spared, err := withOtherSpellings(ctx, node, inventory.Trees, spared)
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(slices.Clone(inventory.Files), func(file string) bool { return file == inventoryPath })
	trees := script("reset-trees", inventory.Trees...)
	staying := slices.Clone(inventory.Kept)
	for _, path := range spared {
		staying = append(staying, path+"/")
	}
	trees.Stdin = strings.NewReader(strings.Join(staying, "\n"))
	// In this order each folder comes before the one that holds it.
	folders := slices.Sorted(slices.Values(inventory.Folders))
	slices.Reverse(folders)

	for _, step := range []struct {
		what     string
		commands []infradriver.Command
	}{
		{"stopping Kubernetes", append(inventory.stopCommands(), inventory.endProcesses("end"))},
		{"restoring the network and the kernel's settings", []infradriver.Command{script("nvidia-driver", "remove"), script("reset-undo")}},
		{"removing data", []infradriver.Command{trees}},
		// A process that waits for a dead volume can end only now that this is unmounted.
		{"checking that no process is left", []infradriver.Command{inventory.endProcesses("check")}},
		{"removing files", []infradriver.Command{
			script("remove-files", append([]string{originalsDir}, files...)...), script("slipway-firewall", "remove"),
		}},
	} {
		progress.Step(step.what)
		for _, cmd := range step.commands {
			if err := node.Run(ctx, cmd); err != nil {
				return err
			}
		}
	}
	if err := checkRemoved(ctx, node, inventory, files, spared); err != nil {
		return err
	}
	// The copies of the originals go next. A repeat that still knew of the files would take them for ours.
	inventory.Files, inventory.Replaced = []string{inventoryPath}, nil
	if err := node.WriteFiles(ctx, infradriver.NewFile(inventoryPath, 0o600, inventory.encode())); err != nil {
		return err
	}
	return node.Run(ctx, script("reset-finish", folders...))
}

func (i *Inventory) hasDocker() bool { return slices.Contains(i.Files, criDockerdEnv) }

func (i *Inventory) stopCommands() []infradriver.Command {
	stop := func(name, proxyImage string) infradriver.Command {
		return infradriver.Script(name, string(asset("reset-proxy.sh"))+string(asset(name+".sh")), proxyImage)
	}
	if i.hasDocker() {
		return []infradriver.Command{stop("reset-docker", i.ProxyCleaner), stop("reset-stop", "")}
	}
	return []infradriver.Command{stop("reset-stop", i.ProxyCleaner)}
}

func (i *Inventory) endProcesses(verb string) infradriver.Command {
	groups := append(units(), RegistryUnit, KeepalivedUnit, "cri-containerd-*.scope", "slipway-found-*.scope")
	if i.hasDocker() {
		groups = slices.Concat(groups, dockerUnits(), []string{"docker-*.scope"})
	}
	return script("reset-processes", append([]string{verb}, groups...)...)
}

// withOtherSpellings adds to paths how each is reached through a tree, where a link leads from one to the other.
func withOtherSpellings(ctx context.Context, node infradriver.Node, trees, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	output, err := command.Output(ctx, node, infradriver.Command{Argv: slices.Concat([]string{"readlink", "-mz", "--"}, trees, paths)})
	if err != nil {
		return nil, err
	}
	resolved := strings.Split(strings.TrimSuffix(output, "\x00"), "\x00")
	if len(resolved) != len(trees)+len(paths) {
		return nil, fmt.Errorf("the links in %s cannot be followed", strings.Join(paths, ", "))
	}
	all := slices.Clone(paths)
	for _, path := range resolved[len(trees):] {
		for i, tree := range trees {
			if spelt := tree + strings.TrimPrefix(path, resolved[i]); within(path, resolved[i]) && !slices.Contains(all, spelt) {
				all = append(all, spelt)
			}
		}
	}
	return all, nil
}

func checkRemoved(ctx context.Context, node infradriver.Node, inventory Inventory, files, spared []string) error {
	gone := slices.DeleteFunc(slices.Concat(files, inventory.Trees), func(path string) bool {
		return slices.Contains(inventory.Replaced, path) || slices.Contains(inventory.Kept, path) ||
			slices.ContainsFunc(spared, func(kept string) bool { return within(kept, path) })
	})
	stopped := append(units(), KeepalivedUnit)
	if inventory.hasDocker() {
		stopped = append(stopped, dockerUnits()...)
	}
	known, err := facts.Gather(ctx, node, facts.Questions{Files: gone, Units: stopped})
	if err != nil {
		return err
	}
	left := slices.DeleteFunc(gone, func(path string) bool { return !known.Has(path) })
	for _, unit := range stopped {
		if known.Units[unit].Active {
			left = append(left, unit)
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("these are still there: %s", strings.Join(left, ", "))
	}
	return nil
}

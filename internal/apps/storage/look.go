package storage

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed look.sh
var lookScript string

// OnNode is how a node's disk differs from what the API says.
type OnNode struct {
	// Missing are the bound volumes whose data is not there.
	Missing []Volume
	// Unnamed are the folders with data that no volume ties to the node.
	Unnamed []Volume
}

// Look compares the node of that name with the volumes, which may be of any node.
func Look(ctx context.Context, node infradriver.Node, name string, volumes []Volume) (OnNode, error) {
	own := slices.DeleteFunc(slices.Clone(volumes), func(v Volume) bool { return (!v.IsOn(name) && !v.anywhere) || v.Path == "" })
	args := []string{install.VolumesDir}
	for _, volume := range own {
		args = append(args, volume.Path)
	}
	output, err := command.Output(ctx, node, infradriver.Script("look-at-volumes", lookScript, args...))
	if err != nil {
		return OnNode{}, fmt.Errorf("look at the volumes: %w", err)
	}
	return compare(name, own, strings.FieldsFunc(output, func(r rune) bool { return r == 0 })), nil
}

func compare(node string, own []Volume, present []string) (found OnNode) {
	for _, volume := range own {
		if !volume.IsOn(node) && slices.Contains(present, volume.Path+"/") {
			found.Unnamed = append(found.Unnamed, volume.folderOn(node))
		} else if volume.IsOn(node) && volume.Bound && !volume.made && !slices.Contains(present, volume.Path) {
			found.Missing = append(found.Missing, volume)
		}
	}
	for _, folder := range present {
		if path.Dir(folder) == install.VolumesDir && !strings.HasSuffix(folder, "/") && !slices.ContainsFunc(own, func(v Volume) bool { return strings.HasPrefix(v.Path+"/", folder+"/") }) {
			found.Unnamed = append(found.Unnamed, Volume{Nodes: []string{node}, Path: folder})
		}
	}
	return found
}

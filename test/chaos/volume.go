package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/test/internal/busybox"
)

//go:embed rows.yaml
var rowsManifest string

const (
	rowsPod   = "rows-0"
	rowsClaim = "data-" + rowsPod
	// listRows prints the rows in the folder $0, each of which is a file.
	listRows = `cd "$0" && for row in *; do [ ! -f "$row" ] || cat "$row"; done`
)

// volume is where the StatefulSet keeps its rows. It is zero while their loss has been asked for.
type volume struct {
	holder machine
	folder string
	rows   []string
}

// loadImage gives every node the StatefulSet's image, without Slipway's help.
func (c *cluster) loadImage(ctx context.Context) error {
	archive, err := busybox.Archive()
	for _, node := range c.nodes {
		if err == nil {
			cmd := exec.CommandContext(ctx, "docker", "exec", "--interactive", node.container, "ctr", "-n", "k8s.io", "images", "import", "--local", "-")
			cmd.Stdin = bytes.NewReader(archive)
			_, err = output(cmd)
		}
	}
	return err
}

func (c *cluster) startRows(ctx context.Context) error {
	cmd := c.command(ctx, "kubectl", "create", "--filename=-")
	cmd.Stdin = strings.NewReader(strings.Replace(rowsManifest, "IMAGE", busybox.Name, 1))
	_, err := output(cmd)
	return err
}

// findVolume waits for the StatefulSet to run on a new, empty volume on one of the nodes.
func (c *cluster) findVolume(ctx context.Context) error {
	return eventually(ctx, settling, func() error {
		get := func(kind, name, field string) (string, error) {
			return c.run(ctx, "kubectl", "get", kind, name, "--request-timeout=10s", "--output=jsonpath={"+field+"}")
		}
		rows, rowsErr := c.rowsInPod(ctx)
		node, nodeErr := get("pod", rowsPod, ".spec.nodeName")
		name, nameErr := get("pvc", rowsClaim, ".spec.volumeName")
		folder, folderErr := get("pv", name, ".spec.local.path")
		if err := errors.Join(rowsErr, nodeErr, nameErr, folderErr); err != nil {
			return fmt.Errorf("the StatefulSet does not run: %w", err)
		}
		i := slices.IndexFunc(c.nodes, func(m machine) bool { return m.name == node })
		if i < 0 || len(rows) > 0 {
			return fmt.Errorf("the StatefulSet should have an empty volume on a node that stays, but has %q on %s", rows, node)
		}
		c.volume = volume{holder: c.nodes[i], folder: folder}
		return nil
	})
}

func (c *cluster) inPod(ctx context.Context, program, argument string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	return c.run(ctx, "kubectl", "exec", rowsPod, "--", "sh", "-c", program, argument)
}

func (c *cluster) rowsInPod(ctx context.Context) ([]string, error) {
	text, err := c.inPod(ctx, listRows, "/data")
	return strings.Fields(text), err
}

// allowingLoss returns the scale-down to use. One that takes the volume's node must be refused
// until it asks for that loss.
func (c *cluster) allowingLoss(ctx context.Context, argv []string, leaving []machine) ([]string, error) {
	if !slices.Contains(leaving, c.volume.holder) {
		return argv, nil
	}
	if _, err := c.expect(ctx, 3, rowsClaim, argv...); err != nil {
		return nil, err
	}
	return append(argv, "--delete-volumes"), nil
}

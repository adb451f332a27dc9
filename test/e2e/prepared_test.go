//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"testing"
)

// TestAPreparedNodeImage covers the two images that Slipway has the engine commit: the prepared one, and a node's files.
func TestAPreparedNodeImage(t *testing.T) {
	const spec = "\n  hosts: [{roles: [master], container: {ports: ['%s:30080']}}]\n"
	c := &published{cluster: newCluster(t, "prepared", fmt.Sprintf(spec, "18480"))}
	master := c.node("master-1")
	// Only a second cluster gets the image.
	c.signalAt(t, os.Interrupt, []string{master, "Bootstrap"}, c.applyArgs()...)
	c.must(t, "slipway", "reset", "--yes", "--cluster", c.name)

	created := c.try(t, c.applyArgs()...)
	wantReady(t, decodeResult(t, created.expect(t, 0)), 1)
	t.Log(created.stderr)
	wantWords(t, c.must(t, "docker", "inspect", "--format", "{{.Config.Image}}", master), "slipway/node-cache:")
	c.loadBusybox(t, master)
	c.feed(t, rowServer, "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "wait", "--for", "condition=Ready", "pod/rows", "--timeout", "2m")
	c.on(t, master, "cd /var/lib/slipway/volumes/*_rows && echo forty-two >row")
	c.wantRow(t, "18480")

	c.rewrite(t, fmt.Sprintf(spec, "18481"))
	wantReady(t, c.apply(t), 1)
	c.wantRow(t, "18481")
	wantEqual(t, "the images of the node's files", c.savedFiles(t), 1)

	c.must(t, "slipway", "reset", "--yes", "--cluster", c.name)
	wantEqual(t, "what reset leaves", c.inEngine(t), "")
	wantEqual(t, "the images that reset leaves", c.savedFiles(t), 0)
}

// Package logged writes what is done on a node to the run's log.
package logged

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Node returns node such that what is done on it is logged.
func Node(node infradriver.Node, log func(text string)) infradriver.Node {
	return loggedNode{node, log}
}

// loggedNode logs commands and their output. Secrets travel only in files, on stdin and in output
// that the caller takes for itself, none of which is logged.
type loggedNode struct {
	infradriver.Node
	log func(string)
}

func (n loggedNode) Run(ctx context.Context, cmd infradriver.Command) error {
	n.log("$ " + cmd.String())
	stdout, stderr := lines.NewWriter(n.log), lines.NewWriter(n.log)
	if cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = stderr
	}
	began := time.Now()
	err := n.Node.Run(ctx, cmd)
	stdout.Flush()
	stderr.Flush()
	outcome := "ended"
	if err != nil {
		outcome = "failed"
	}
	n.log(fmt.Sprintf("%s after %s", outcome, time.Since(began).Round(time.Millisecond)))
	return err
}

func (n loggedNode) WriteFiles(ctx context.Context, files ...infradriver.File) error {
	var list strings.Builder
	for _, file := range files {
		fmt.Fprintf(&list, "write %s (%04o, %d bytes)\n", file.Path, file.Mode, file.Size)
	}
	n.log(strings.TrimSuffix(list.String(), "\n"))
	return n.Node.WriteFiles(ctx, files...)
}

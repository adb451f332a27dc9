package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/processor"
)

type execFlags struct {
	target
	roles, nodes []string
}

// execOutcome is the JSON form of a command's end on one node.
type execOutcome struct {
	Node     string `json:"node"`
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	Error    string `json:"error,omitempty"`
}

func (a *app) execCommand() *cobra.Command {
	var flags execFlags
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARG...]",
		Short: "Run a command on nodes",
		Long: `Exec runs a command as root on every node, or on those chosen by role or name. No shell reads
it: use sh -c for pipes. It exits with 1 if the command fails on any node.

With one --node, the command gets standard input, and its output comes as it is. Otherwise each
line starts with its node's name.`,
		Example: "  slipway exec -- uptime\n  slipway exec --role master -- sh -c 'df -h | grep /var'\n  slipway exec --node web-1 -- systemctl restart kubelet\n  slipway exec --node web-1 -- tar -cz /var/log > logs.tar.gz",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, argv []string) error { return a.exec(cmd.Context(), flags, argv) },
	}
	flags.addFlags(cmd)
	cmd.Flags().StringSliceVarP(&flags.roles, "role", "r", nil, "the nodes with these `roles`: master, node")
	cmd.Flags().StringSliceVarP(&flags.nodes, "node", "n", nil, "the nodes with these `names` or addresses")
	cmd.Flags().SetInterspersed(false)
	completeFlag(cmd, "role", fixed("master", "node").list)
	completeFlag(cmd, "node", flags.nodeNames(a, func(localNode) bool { return true }).list)
	return cmd
}

func (f execFlags) selection() (processor.Selection, error) {
	chosen := processor.Selection{Nodes: f.nodes}
	for _, role := range f.roles {
		switch role {
		case "master", "control-plane":
			chosen.Roles = append(chosen.Roles, clusterfile.RoleMaster)
		case "node", "worker":
			chosen.Roles = append(chosen.Roles, clusterfile.RoleNode)
		default:
			return chosen, invalid(fmt.Errorf("--role is master or node, not %q", role))
		}
	}
	return chosen, nil
}

func (a *app) exec(ctx context.Context, flags execFlags, argv []string) error {
	chosen, err := flags.selection()
	if err != nil {
		return err
	}
	file, err := flags.find(ctx, a)
	if err != nil {
		return err
	}
	// This goes by the flags, so that a script's output does not depend on the size of the cluster.
	alone := len(flags.nodes) == 1 && len(flags.roles) == 0
	var stdin io.Reader
	if _, typed := a.terminal(); alone && !typed {
		stdin = a.stdin
	}
	var printing sync.Mutex
	var live []*lines.Writer
	var kept []*bytes.Buffer
	// Output is printed as it comes, each line after its node's name, or kept for the JSON.
	stream := func(node string, to io.Writer) io.Writer {
		if a.output == "json" {
			kept = append(kept, &bytes.Buffer{})
			return kept[len(kept)-1]
		}
		if alone {
			return to
		}
		live = append(live, lines.NewWriter(func(line string) {
			printing.Lock()
			defer printing.Unlock()
			fmt.Fprintf(to, "%s: %s\n", node, line)
		}))
		return live[len(live)-1]
	}
	results, err := processor.Exec(ctx, file, chosen, func(node string) infradriver.Command {
		return infradriver.Command{Argv: argv, Stdin: stdin, Stdout: stream(node, a.stdout), Stderr: stream(node, a.stderr)}
	}, a.quietOptions(ctx))
	for _, writer := range live {
		writer.Flush()
	}
	if err != nil {
		return err
	}

	outcomes := make([]execOutcome, len(results))
	for i, result := range results {
		outcomes[i] = execOutcome{Node: result.Node, ExitCode: result.ExitCode}
		if kept != nil {
			outcomes[i].Stdout, outcomes[i].Stderr = kept[2*i].String(), kept[2*i+1].String()
		}
		if result.Err != nil {
			outcomes[i].Error = result.Err.Error()
			a.tell("slipway: %s: %s", result.Node, lines.WithoutHost(result.Err.Error(), result.Node))
		} else if result.ExitCode != 0 {
			a.tell("slipway: %s: the command exited with %d", result.Node, result.ExitCode)
		}
		if result.ExitCode != 0 {
			a.exitCode = int(processor.CodeFailed)
		}
	}
	return show(a, outcomes, func(io.Writer) {})
}

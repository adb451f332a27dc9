package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

// clusterfileOutput is the format that only status has.
const clusterfileOutput = "clusterfile"

func (a *app) statusCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a cluster's nodes, and all that is wrong with it",
		Long: `Status shows a cluster's nodes, the members of etcd and the applications, and lists each problem:
lost or damaged data, a node or an application that is not ready, a part of the control plane that is
down, pods that cannot reach each other or DNS, an expired certificate, or drift that apply would repair.
It exits with 1 if there is any, and changes nothing.

With -o clusterfile it prints the Clusterfile that was last applied, without secrets.`,
		Example:     "  slipway status\n  slipway status --cluster demo -o json\n  slipway status --cluster demo -o clusterfile > Clusterfile.current",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{extraOutput: clusterfileOutput},
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			if a.output == clusterfileOutput {
				recorded, err := processor.RecordedClusterfile(ctx, file, a.quietOptions(ctx))
				if err == nil {
					_, err = a.stdout.Write(recorded)
				}
				return err
			}
			health, err := processor.CheckHealth(ctx, file, a.quietOptions(ctx))
			if err != nil {
				return err
			}
			if !health.Healthy {
				a.exitCode = int(processor.CodeFailed)
			}
			for _, warning := range health.Warnings {
				a.warnings(processor.Event{Kind: processor.EventWarning, Message: warning})
			}
			return show(a, health, func(w io.Writer) { writeHealth(w, health) })
		}),
	}
	chosen.addFlags(cmd)
	return cmd
}

func writeHealth(w io.Writer, health *processor.Health) {
	fmt.Fprintf(w, "Cluster:\t%s\nKubernetes:\t%s\nEndpoint:\t%s\nKubeconfig:\t%s\n",
		health.Name, cmp.Or(health.Kubernetes, "-"), cmp.Or(health.Endpoint, "-"), cmp.Or(health.Kubeconfig, "-"))
	if floating := health.FloatingIP; floating != nil {
		fmt.Fprintf(w, "Floating IP:\t%s on %s\n", floating.Address, cmp.Or(strings.Join(floating.Holders, " and "), "no master"))
	}
	fmt.Fprintln(w)
	writeNodes(w, health.Nodes)
	writePorts(w, health.Nodes)
	if len(health.Etcd) > 0 {
		fmt.Fprintln(w, "\nETCD MEMBER\tID\tSTATUS")
	}
	for _, member := range health.Etcd {
		status := "Healthy"
		if member.Learner {
			status = "Learner"
		} else if !member.Healthy {
			status = "Unhealthy"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", cmp.Or(member.Name, "-"), member.ID, status)
	}
	if len(health.Applications) > 0 {
		fmt.Fprintln(w)
		writeApplications(w, health.Applications)
	}
	if health.Healthy {
		fmt.Fprintln(w, "\nThe cluster is healthy.")
		return
	}
	fmt.Fprintln(w, "\nThe cluster is not healthy:")
	for _, problem := range health.Problems {
		fmt.Fprintf(w, "- %s: %s\n", cmp.Or(problem.Node, "cluster"), problem.Message)
	}
}

func writePorts(w io.Writer, nodes []processor.Node) {
	heading := "\nNODE\tPUBLISHED PORT\n"
	for _, node := range nodes {
		for _, port := range node.Ports {
			fmt.Fprintf(w, "%s%s\t%s\n", heading, node.Name, port)
			heading = ""
		}
	}
}

func readyNodes(result *processor.Result) int {
	ready := 0
	for _, node := range result.Nodes {
		if node.Ready {
			ready++
		}
	}
	return ready
}

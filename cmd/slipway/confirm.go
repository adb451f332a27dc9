package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/slipway/slipway/pkg/processor"
)

// ask returns nil only if --yes was given, or a person at a terminal agrees.
func (a *app) ask(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if _, ok := a.terminal(); !ok {
		return errors.New("there is no terminal to ask on: pass --yes to go ahead")
	}
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // the end of input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return context.Cause(ctx)
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was changed")
		}
		return nil
	}
}

func (a *app) confirmRemoval(ctx context.Context, name string, nodes []processor.Node, yes bool) error {
	fmt.Fprintf(a.stderr, "These nodes of cluster %s will be removed:\n", name)
	for _, node := range nodes {
		fmt.Fprintf(a.stderr, "  %s (%s, %s)\n", node.Name, cmp.Or(node.Driver, "unrecorded"), node.Address)
		for _, volume := range node.Volumes {
			fate := "is deleted"
			if volume.Kept {
				fate = "stays on the host"
			}
			fmt.Fprintf(a.stderr, "    %s: its data %s\n", volumeName(volume), fate)
		}
	}
	return a.ask(ctx, yes, "Remove them?")
}

func (a *app) confirmObjects(ctx context.Context, objects []processor.Object, yes bool) error {
	for i, object := range objects {
		if i == 0 || object.Application != objects[i-1].Application {
			fmt.Fprintf(a.stderr, "These objects of %s will be removed:\n", object.Application)
		}
		if name := object.Kind + " " + path.Join(object.Namespace, object.Name); object.Stays == "" {
			fmt.Fprintf(a.stderr, "  %s\n", name)
		} else {
			fmt.Fprintf(a.stderr, "  but not %s: %s\n", name, object.Stays)
		}
	}
	return a.ask(ctx, yes, "Remove them?")
}

func (a *app) confirmReboot(ctx context.Context, name string, nodes []processor.Node, yes bool) error {
	fmt.Fprintf(a.stderr, "These nodes of cluster %s will be drained and rebooted, in this order:\n", name)
	for _, node := range nodes {
		fmt.Fprintf(a.stderr, "  %s (%s, %s)\n", node.Name, node.Driver, node.Address)
	}
	return a.ask(ctx, yes, "Reboot them?")
}

func (a *app) confirmReplacing(ctx context.Context, name string, nodes []processor.Node, yes bool) error {
	fmt.Fprintf(a.stderr, "These nodes hold cluster %s. Its pods will stop, and the backup will replace all its objects:\n", name)
	for _, node := range nodes {
		fmt.Fprintf(a.stderr, "  %s (%s, %s)\n", node.Name, node.Driver, node.Address)
		for _, volume := range node.Volumes {
			fmt.Fprintf(a.stderr, "    %s gets the backup's data; what it holds now is kept beside it\n", volumeName(volume))
		}
	}
	return a.ask(ctx, yes, "Replace them?")
}

func (a *app) confirmGivingUp(ctx context.Context, name string, nodes []processor.Node, yes bool) error {
	fmt.Fprintf(a.stderr, "Cluster %s will go on with the data of one master. Writes that only the others have are lost.\n", name)
	for _, node := range nodes {
		fmt.Fprintf(a.stderr, "  %s (%s) leaves the cluster. It must be down, and not merely out of reach from here.\n", node.Name, cmp.Or(node.Address, "no address"))
	}
	return a.ask(ctx, yes, "Go on?")
}

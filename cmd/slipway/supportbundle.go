package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

// savedBundle is the result of support-bundle.
type savedBundle struct {
	*processor.Bundle
	Path string `json:"path"`
}

func (a *app) supportBundleCommand() *cobra.Command {
	var chosen target
	var to string
	cmd := &cobra.Command{
		Use:   "support-bundle",
		Short: "Collect a cluster's logs and facts, without secrets",
		Long: `Support-bundle writes one private tar.gz with each node's facts, logs and network state, the
Nodes, the pods and events of kube-system, the cluster's status and the logs of your last runs.
It works when nodes or the API are down, and lists what it could not get. It changes nothing.

It leaves out keys, tokens, passwords, Secrets, the values of variables, hooks and Config data.
Names and addresses stay in.`,
		Example: "  slipway support-bundle\n  slipway support-bundle --cluster demo --to demo.tar.gz",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			saved := savedBundle{Path: cmp.Or(to, file.Metadata.Name+"-support-"+time.Now().UTC().Format("20060102T150405Z")+".tar.gz")}
			err := writePrivately(saved.Path, func(w io.Writer) (err error) {
				saved.Bundle, err = processor.SupportBundle(ctx, file, w, a.quietOptions(ctx))
				return err
			})
			if err != nil {
				return err
			}
			for _, gap := range saved.Missing {
				a.warnings(processor.Event{Kind: processor.EventWarning, Message: "not collected: " + gap})
			}
			return show(a, saved, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %s, with %d files. Look through it before you pass it on.\n", saved.Path, len(saved.Files))
			})
		}),
	}
	chosen.addFlags(cmd)
	cmd.Flags().StringVar(&to, "to", "", "the bundle's `file` (default: NAME-support-TIME.tar.gz)")
	return cmd
}

// writePrivately gives path its content only once write has succeeded.
func writePrivately(path string, write func(io.Writer) error) error {
	if found, err := os.Lstat(path); path == "-" || (err == nil && !found.Mode().IsRegular()) {
		return invalid(fmt.Errorf("--to: %s is not a plain file: name one, such as bundle.tar.gz", path))
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".slipway-*.partial")
	if err != nil {
		return invalid(fmt.Errorf("cannot write to the folder %s (%w): choose another with --to", filepath.Dir(path), errors.Unwrap(err)))
	}
	defer func() { _, _ = partial.Close(), os.Remove(partial.Name()) }()
	if err := write(partial); err != nil {
		return err
	}
	if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

// target has the flags that choose a cluster.
type target struct {
	file, name      string
	sshUser, sshKey string
	sshPort         uint16
}

func (t *target) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&t.file, "file", "f", "", "the `Clusterfile`, or - for standard input")
	cmd.Flags().StringVar(&t.name, "cluster", "", "the cluster's `name`; overrides the Clusterfile's")
	cmd.Flags().StringVar(&t.sshUser, "ssh-user", "", "the SSH `user`; overrides the Clusterfile's")
	cmd.Flags().StringVar(&t.sshKey, "ssh-key", "", "the SSH private key `file`; overrides the Clusterfile's")
	cmd.Flags().Uint16Var(&t.sshPort, "ssh-port", 0, "the SSH `port`; overrides the Clusterfile's")
}

// load reads the Clusterfile that -f names.
func (t *target) load(a *app) (*clusterfile.Clusterfile, error) {
	source, options := a.stdin, clusterfile.LoadOptions{Filename: "standard input", Dir: ".", Name: t.name}
	if t.file != "-" {
		opened, err := os.Open(t.file)
		if err != nil {
			return nil, invalid(err)
		}
		defer func() { _ = opened.Close() }()
		source, options.Filename, options.Dir = opened, t.file, filepath.Dir(t.file)
	}
	file, err := clusterfile.Load(source, options)
	if err != nil {
		return nil, invalid(err)
	}
	return t.withLogin(file), nil
}

func (t *target) withLogin(file *clusterfile.Clusterfile) *clusterfile.Clusterfile {
	file.OverrideSSH(t.sshUser, t.sshKey, t.sshPort)
	return file
}

// find returns the cluster that the flags choose, or the only one that is known.
func (t *target) find(ctx context.Context, a *app) (*clusterfile.Clusterfile, error) {
	if t.file != "" {
		return t.load(a)
	}
	file, err := processor.Find(ctx, t.name, processor.Options{Events: a.warnings})
	if err != nil {
		return nil, err
	}
	return t.withLogin(file), nil
}

func (t *target) named() bool { return t.file != "" || t.name != "" }

func isNoCluster(err error) bool { return errors.Is(err, processor.ErrNoCluster) }

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

// target has the flags that choose a cluster.
type target struct {
	file, name      string
	sshUser, sshKey string
	sshPort         uint16

	valueFiles, set, setString, envEntries []string
	// env is envEntries, once checkFlags has accepted them.
	env clusterfile.Env
}

func (t *target) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&t.file, "file", "f", "", "the `Clusterfile`, or - for standard input")
	cmd.Flags().StringVar(&t.name, "cluster", "", "the cluster's `name`; overrides the Clusterfile's")
	cmd.Flags().StringVar(&t.sshUser, "ssh-user", "", "the SSH `user`; overrides the Clusterfile's")
	cmd.Flags().StringVar(&t.sshKey, "ssh-key", "", "the SSH private key `file`; overrides the Clusterfile's")
	cmd.Flags().Uint16Var(&t.sshPort, "ssh-port", 0, "the SSH `port`; overrides the Clusterfile's")
	cmd.Flags().StringArrayVar(&t.valueFiles, "values", nil, "a YAML `file` of .Values for a Clusterfile that is a template; later ones win")
	cmd.Flags().StringArrayVar(&t.set, "set", nil, "one of the .Values, as `a.b=c`; overrides --values")
	cmd.Flags().StringArrayVar(&t.setString, "set-string", nil, "as --set, but `a.b=c` is always text; overrides --set")
	cmd.Flags().StringArrayVarP(&t.envEntries, "env", "e", nil, "a variable, as `NAME=value`; overrides the Clusterfile's")
	cmd.PreRunE = func(*cobra.Command, []string) error { return t.checkFlags() }
}

func (t *target) checkFlags() (err error) {
	if t.file == "" && len(t.valueFiles)+len(t.set)+len(t.setString) > 0 {
		return invalid(errors.New("--values and --set fill in a Clusterfile: name one with -f"))
	}
	if t.env, err = clusterfile.ParseEnv(t.envEntries); err != nil {
		return invalid(err)
	}
	return nil
}

// load reads the Clusterfile that -f names.
func (t *target) load(a *app) (*clusterfile.Clusterfile, error) {
	a.hasFile = true
	source, options := a.stdin, clusterfile.LoadOptions{
		Filename: "standard input", Dir: ".", Name: t.name, ValueFiles: splitPaths(t.valueFiles), Set: t.set, SetString: t.setString, Env: t.env,
	}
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

// splitPaths reads a,b as two files, unless one has that very name. A URL stays whole, to be refused unseen.
func splitPaths(entries []string) (paths []string) {
	for _, entry := range entries {
		if _, err := os.Stat(entry); err == nil || strings.Contains(entry, "://") {
			paths = append(paths, entry)
		} else {
			paths = append(paths, strings.Split(entry, ",")...)
		}
	}
	return paths
}

// withLogin applies the flags that override a cluster, wherever it came from.
func (t *target) withLogin(file *clusterfile.Clusterfile) *clusterfile.Clusterfile {
	file.OverrideSSH(t.sshUser, t.sshKey, t.sshPort)
	file.OverrideEnv(t.env)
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

// withCluster runs a command on the cluster that find returns.
func (t *target) withCluster(a *app, run func(context.Context, *clusterfile.Clusterfile) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		file, err := t.find(cmd.Context(), a)
		if err != nil {
			return err
		}
		return run(cmd.Context(), file)
	}
}

func (t *target) named() bool { return t.file != "" || t.name != "" }

func (a *app) explainNotFound() {
	if !a.hasFile {
		a.tell("A cluster of SSH hosts that was applied from elsewhere is found only with -f.")
	}
}

func isNoCluster(err error) bool { return errors.Is(err, processor.ErrNoCluster) }

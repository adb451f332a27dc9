package main

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) kubeconfigCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print an administrator's kubeconfig",
		Long: `Kubeconfig prints an administrator's credentials in your name, with the address of a master that
answers, or of api.endpoint. It changes no file of yours. "access revoke" ends them.`,
		Example: "  slipway kubeconfig --cluster demo > demo.kubeconfig",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			config, err := processor.Kubeconfig(ctx, file, a.quietOptions(ctx))
			if err != nil {
				return err
			}
			return a.printKubeconfig(config)
		}),
	}
	chosen.addFlags(cmd)
	return cmd
}

func (a *app) printKubeconfig(config []byte) (err error) {
	if a.output != "json" {
		_, err = a.stdout.Write(config)
		return err
	}
	if config, err = yaml.YAMLToJSON(config); err != nil {
		return err
	}
	return writeJSON(a.stdout, json.RawMessage(config))
}

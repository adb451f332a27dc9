package main

import (
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/remote"
)

func (a *app) imagePullCommand() *cobra.Command {
	var (
		platforms []string
		plainHTTP bool
		caFile    string
	)
	cmd := &cobra.Command{
		Use:   "pull IMAGE",
		Short: "Fetch a cluster image from a registry",
		Long: `Pull puts an image in the store, with the logins of "docker login". It fetches only what the store
lacks, and checks all of it. NAME:TAG@DIGEST fetches that exact image, and stores it as NAME:TAG.`,
		Example: `  slipway image pull registry.example/team/shop:1.0
  slipway image pull registry.example:5000/shop:1.0 --plain-http --platform linux/arm64`,
		Args: cobra.ExactArgs(1),
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, args []string) error {
			archs, err := linuxArchitectures(platforms)
			if err != nil {
				return err
			}
			registries, err := registryClient(args[0], plainHTTP, caFile)
			if err != nil {
				return err
			}
			return a.trackImage("Pull", func(work tracker) (image.Summary, error) {
				return registries.Pull(cmd.Context(), store, args[0], archs, work.bytes)
			})
		}),
	}
	cmd.Flags().StringSliceVar(&platforms, "platform", nil, "a `list` such as linux/amd64,linux/arm64 (default: all that the image has for Linux)")
	cmd.Flags().BoolVar(&plainHTTP, "plain-http", false, "allow this registry to be reached without TLS")
	addCAFlag(cmd, &caFile)
	return cmd
}

// registryClient allows plain HTTP for the registry of this one image at most.
func registryClient(name string, plainHTTP bool, caFile string) (*remote.Client, error) {
	client, err := remote.New(remote.Options{CAFile: caFile})
	if err != nil {
		return nil, invalid(err)
	}
	if !plainHTTP {
		return client, nil
	}
	ref, err := client.Reference(name)
	if err != nil {
		return nil, err
	}
	return remote.New(remote.Options{PlainHTTP: []string{ref.Context().RegistryStr()}, CAFile: caFile})
}
